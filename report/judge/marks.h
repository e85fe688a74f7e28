/* report/judge/marks.h: what is known of the eager run's memory at the current operation: where it
 * carries rounding noise, and where it holds something that the replay got otherwise. */
#pragma once

#include "report/judge/trail.h"

struct mark {
    struct span span;    /* in addresses */
    uint64_t pointer;    /* through which it was written */
    uint32_t difference; /* or NO_DIFFERENCE */
    struct noise noise;
    bool checkable; /* a reader can tell from the bytes whether the difference is still there */
};

struct mark_list {
    struct mark *items;
    uint32_t count;
    uint32_t capacity;
};

struct marks {
    struct mark_list *lists;
    uint32_t list_count;
    struct index_map by_owner; /* an index into `lists`, plus 1 */
    struct pool items;
};

/* The pointer lasts until the next mark is added. NULL if the owner never had one. */
struct mark_list *marks_of(const struct marks *marks, uint32_t owner);
void marks_free(struct marks *marks);

/* Drops what a write covers. Unless it is `whole`, it may have skipped a checkable mark. */
void marks_overwrite(struct marks *marks, uint32_t owner, struct span span, bool whole);

/* A mark that says nothing is not kept. */
void marks_add(struct marks *marks, uint32_t owner, struct mark mark);
