/* report/judge/around.h: graphs that were probed only before and after their launch.
 *
 * The eager partners show which node writes what. A region's content on entry then stands for every
 * node up to its first writer, and its content on exit for its last writer and all after it. */
#pragma once

#include "report/judge/pair.h"

/* For aligned runs. Leaves each such node with what it is known to have found and left. */
void around_resolve(struct runs runs);
