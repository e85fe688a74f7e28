/* report/picture/route.h: the operations that a finding runs through, from its origin over the
 * first wrong one to where it came to count. */
#pragma once

#include "report/judge/verdict.h"

enum role {
    ROLE_EAGER_WRITER, /* it wrote the victim's input in the eager run */
    ROLE_ORIGIN,
    ROLE_VICTIM,
    ROLE_READER,
    ROLE_COUNT
};

struct stop {
    enum role role;
    const struct op *op;
    bool is_eager; /* the operation is the eager run's */
    bool uncertain;
    uint32_t left_out; /* readers before this one */
};

struct route {
    struct stop stops[MOST_HOPS + 2];
    uint32_t count;
};

struct route route_of(struct runs runs, const struct finding *finding);

static inline const struct run *run_of_stop(struct runs runs, const struct stop *stop)
{
    return stop->is_eager ? runs.eager : runs.replay;
}
