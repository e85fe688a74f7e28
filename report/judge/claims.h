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
};

struct claims *claims_create(const struct run *run);
void claims_free(struct claims *claims);

bool claims_clash(struct claims *claims, const struct launch *first, const struct launch *second,
                  struct clash *clash);
