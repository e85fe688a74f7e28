/* report/cause/factor.h: a frozen factor that is too near the right one to stand out from rounding.
 * bfloat16 allows an element 2%, and a scale that is 1% off is a bug all the same. */
#pragma once

#include "report/judge/turn.h"

/* Whether a float output is off, as a whole, by just the ratio between the two runs' values
 * of a float argument. Neither rounding nor stack junk does that. */
bool is_off_by_a_frozen_factor(const struct turn *turn, uint32_t region);
