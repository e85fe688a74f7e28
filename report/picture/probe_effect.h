/* report/picture/probe_effect.h: a difference between a replay run and its repeat without probes.
 * It is found as a divergence, and every output tells it as a hazard. */
#pragma once

#include <stdio.h>

#include "report/json.h"

#define PROBE_EFFECT "probe-effect"

/* From the first finding of that comparison's JSON, for the caller to delete. */
cJSON *probe_effect_json(const cJSON *divergence);

void probe_effect_print(FILE *out, const cJSON *finding);
