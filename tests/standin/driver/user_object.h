/* tests/standin/driver/user_object.h: user objects. The last release queues the destructor as a
 * host function, for which nothing can wait. */
#pragma once

#include "graph.h"

/* Drops the graph's references, and takes copies of those of `source`, unless that is NULL. */
void user_objects_replace(CUgraph graph, CUgraph source);
