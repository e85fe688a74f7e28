/* tests/standin/driver/event.h: events. Its context owns an event. */
#pragma once

#include "frontier.h"
#include "object.h"
#include "scheduler.h"

struct CUevent_st {
    struct object object;
    CUcontext context;
    unsigned flags;
    struct task *record;      /* the latest record, if it was not captured */
    uint64_t capture_id;      /* else the capture it was in; 0 if none */
    struct frontier frontier; /* and the stream's frontier at that time */
};

void event_destroy(CUevent event);
/* Makes `task` the event's latest record. */
void event_mark(CUevent event, struct task *task);
/* The operation of an event-record or event-wait node. */
CUresult event_operation(CUgraphNodeType type, CUevent event, struct operation **out);
