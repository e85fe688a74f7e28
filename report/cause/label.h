/* report/cause/label.h: the kinds of bug. docs/causes.md describes each. */
#pragma once

enum cause {
    CAUSE_UNKNOWN,
    CAUSE_STALE_POINTER,
    CAUSE_FREED_MEMORY,
    CAUSE_FROZEN_SCALAR,
    CAUSE_FROZEN_SHAPE,
    CAUSE_NOT_CAPTURED,
    CAUSE_STALE_HOST_SOURCE,
    CAUSE_MISSED_UPDATE,
    CAUSE_DIRTY_PADDING,
    CAUSE_MISSING_RESET,
    CAUSE_RACE,
    CAUSE_POOL_OVERLAP,
    CAUSE_FROZEN_RNG,
    CAUSE_DESTROYED_RESOURCE,
    CAUSE_STALE_SWAP,
    CAUSE_COUNT
};

/* "stale-pointer" */
extern const char *const cause_names[CAUSE_COUNT];

/* A sentence for each known cause. */
extern const char *const usual_fixes[CAUSE_COUNT];
