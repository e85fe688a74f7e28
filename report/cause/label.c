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

const char *const usual_fixes[CAUSE_COUNT] = {
    [CAUSE_STALE_POINTER] = "Copy new data into the buffer that was captured, or capture again.",
    [CAUSE_FREED_MEMORY] = "Hold the buffer for as long as the graph lives, and give it its final "
                           "size before the capture.",
    [CAUSE_FROZEN_SCALAR] = "Pass the value in device memory, or keep a graph for each value.",
    [CAUSE_FROZEN_SHAPE] = "Keep a graph for each size and path, or run such steps eagerly; or "
                           "capture the largest size and pass the real one in device memory.",
    [CAUSE_NOT_CAPTURED] = "Make it run during the capture, on the capturing stream: clear any "
                           "cache or flag that lets it be skipped.",
    [CAUSE_STALE_HOST_SOURCE] = "Give each copy node a pinned buffer of its own, keep it alive, "
                                "and fill it before each replay; or keep the data on the device.",
    [CAUSE_MISSED_UPDATE] = "Refresh this input in place before every replay, on every path.",
    [CAUSE_DIRTY_PADDING] = "Reset the padding rows before each replay, mask them out, or point "
                            "them to a spare slot.",
    [CAUSE_MISSING_RESET] = "Clear the buffer inside the graph, or before every replay.",
    [CAUSE_RACE] = "Make the later one wait for the earlier, with an event or an edge.",
    [CAUSE_POOL_OVERLAP] = "Clone a result before the next replay. Replay graphs that share a pool "
                           "in the order of their capture, or give each its own.",
    [CAUSE_FROZEN_RNG] = "Keep the generator's seed and offset in device memory, and advance them "
                         "for each replay.",
    [CAUSE_DESTROYED_RESOURCE] = "Keep it alive for as long as the graph is.",
    [CAUSE_STALE_SWAP] = "Capture an even number of swaps, copy the result back inside the graph, "
                         "or alternate between two graphs.",
};
