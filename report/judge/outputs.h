/* report/judge/outputs.h: compares what a pair of operations wrote, where the eager one wrote. That
 * leaves out padding rows and scratch. */
#pragma once

#include "report/judge/compare.h"

enum write {
    WRITE_NONE,
    WRITE_CHANGED, /* what the eager operation changed */
    WRITE_WHOLE,   /* all of it, as a copy does, or the only writer that a tensor ever has */
    WRITE_ECHOED,  /* a write can leave bytes as they were: what its partner changed */
};

enum write output_write(const struct pair *pair, uint32_t region);

/* For a region that has a counterpart. */
struct comparison compare_output(const struct pair *pair, uint32_t region, enum write write,
                                 enum dtype likely, const struct circumstances *circumstances);

/* In either run. */
bool pair_rests(const struct pair *pair, uint32_t region);

/* Compares what the two found in a region, within `mask`. What rests counts as partly compared. */
struct comparison compare_input(const struct pair *pair, uint32_t region, const uint8_t *mask,
                                const struct circumstances *circumstances);
