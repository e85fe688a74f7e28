/* report/judge/lanes.h: aligns runs whose threads or contexts interleave differently.
 *
 * A lane is the work of one thread in one context, or of several that hand work back and forth.
 * Lanes are paired by what they do, since their numbers may differ, and aligned one pair at a time.
 * A program may also give its work to other threads in each run, so the order of the calls is tried
 * too, and the alignment that fits best is kept. */
#pragma once

#include "report/judge/pair.h"

/* Sets every operation's `partner`. */
void lanes_align(struct runs runs);
