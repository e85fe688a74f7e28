#include "report/cause/label.h"

const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = "unknown",
    [CAUSE_STALE_POINTER] = "stale-pointer",
    [CAUSE_FREED_MEMORY] = "freed-memory",
    [CAUSE_FROZEN_SCALAR] = "frozen-scalar",
    [CAUSE_FROZEN_SHAPE] = "frozen-shape",
    [CAUSE_NOT_CAPTURED] = "not-captured",
    [CAUSE_STALE_HOST_SOURCE] = "stale-host-source",
    [CAUSE_MISSED_UPDATE] = "missed-update",
    [CAUSE_DIRTY_PADDING] = "dirty-padding",
    [CAUSE_MISSING_RESET] = "missing-reset",
    [CAUSE_RACE] = "race",
    [CAUSE_POOL_OVERLAP] = "pool-overlap",
    [CAUSE_FROZEN_RNG] = "frozen-rng",
    [CAUSE_DESTROYED_RESOURCE] = "destroyed-resource",
    [CAUSE_STALE_SWAP] = "stale-swap",
};
