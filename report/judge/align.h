/* report/judge/align.h: pairs the operations of two runs, by kernel and order between the copies to
 * the host, and then by data flow. Content only breaks ties, since a stale replay looks exactly
 * like an earlier step. Unpaired operations are normal. */
#pragma once

#include "report/judge/pair.h"

/* Sets every operation's `partner`. */
void align_runs(struct runs runs);
