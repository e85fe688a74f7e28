/* report/judge/claims.h: whether two graph launches that ran at the same time write the same bytes.
 *
 * A probe also sees what the other launch writes, so a change alone proves nothing. A node writes
 * bytes if its call says so, if they are in a tensor of its pool that the other graph does not
 * know, if it changed them while nothing else ran, or if it changed them in a way that none of the
 * other launch's nodes did. */
#pragma once

#include "report/read/run.h"

struct claims;

struct clash {
    const struct op *writers[2]; /* one from each launch */
    struct span bytes;
    bool may_be_ordered; /* from inside the graphs; then no clash of theirs is sure */
};

struct claims *claims_create(const struct run *run);
void claims_free(struct claims *claims);

/* The writer from `later`, which started second, comes first. */
bool claims_clash(struct claims *claims, const struct launch *later, const struct launch *earlier,
                  struct clash *clash);
