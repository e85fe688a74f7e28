/* cupti/lineage.h: which node a clone descends from. An executable graph's nodes are clones with
 * ids of their own, and those are the ids in activity records. Safe from any thread. */
#pragma once

#include <stdint.h>

void lineage_note_clone(uint64_t clone, uint64_t original);
void lineage_note_end(uint64_t node);

/* Makes the node the origin of its later clones and of its latest one, even if it is a clone
 * itself. The latest is the executable's, since a graph is read just after it is instantiated. */
void lineage_begin_at(uint64_t node);

/* The node itself, if it is not known to be a clone. */
uint64_t lineage_origin(uint64_t node);
