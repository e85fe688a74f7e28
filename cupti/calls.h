/* cupti/calls.h: which driver calls are traced, and what their parameters say. */
#pragma once

#include "cupti/events.h"
#include "cupti/library.h"

/* Turns on the callback of each call that has a kind. */
CUptiResult calls_enable(CUpti_SubscriberHandle subscriber);

struct traced_call calls_describe(CUpti_CallbackId id, const CUpti_CallbackData *data);
