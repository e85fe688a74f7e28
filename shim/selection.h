/* shim/selection.h: which operations are probed: the window of steps, counted from the arming
 * point, and within it the kernels, ranges and graphs that the settings pick. */
#pragma once

#include "shim/marks.h"
#include "shim/work.h"

enum plan_scope {
    PLAN_ALL,
    PLAN_AWAKE,  /* all but the regions that rest */
    PLAN_RANGES, /* only what lies in a selected range */
    PLAN_DOWNLOADS,
    PLAN_SCOPE_COUNT
};

void selection_start(const struct marks *preloads);

/* For the operation that is next, in `step`, and for a launch that spans these steps of the graph
 * with this number. Both need the recorder's lock. */
enum plan_scope selection_for_work(const struct work *work, uint64_t step);
enum plan_scope selection_for_replay(const struct names *names, uint32_t graph, uint64_t first_step,
                                     uint64_t last_step);

/* Whether a region of anything but a download is probed. */
bool selection_takes(enum plan_scope scope, const struct work *work, const struct region *region);
