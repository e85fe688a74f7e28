/* report/read/flow.h: works out, within one run, which operation wrote what another one found. */
#pragma once

#include "report/read/run.h"

/* Sets all of a run that its records do not state, and sorts the allocations. */
void flow_trace(struct run *run);

/* Sets each sighting's `writer` again, after a change to what the sites write. */
void flow_find_writers(struct run *run);

/* Whether the region ends where its tensor or its copy does. */
static inline bool has_own_bounds(const struct region *region)
{
    return region->bounds != BOUNDS_ALLOCATION && region->bounds != BOUNDS_WINDOW;
}

/* Regions overlap where buffers share an allocation; a change belongs to the nearest pointer. */
bool owns_change(const struct op *op, uint32_t index);

/* The writer of a region, looking through copies on the device. */
uint32_t flow_source(const struct run *run, const struct op *op, uint32_t region);
