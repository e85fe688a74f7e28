/* report/hazard/specials.h: where a region holds NaN or +Inf. -Inf is how masks are written, and
 * does not count. */
#pragma once

#include "report/read/run.h"

struct specials {
    uint64_t count;
    uint64_t elements;
    uint64_t first;
    uint64_t shortest_run;
    bool has_nan;
    bool in_last_rows; /* some rows have none, and all after those have some */
    bool by_digests;   /* then only `count` is set, to that of chunks, and huge values count */
};

/* Those that a region held before an operation, and those that the operation put there. */
struct specials specials_before(const struct run *run, const struct op *op, uint32_t region,
                                enum dtype dtype);
struct specials specials_made(const struct run *run, const struct op *op, uint32_t region,
                              enum dtype dtype);

/* Whether an input is 0 or a mask at this share of its length. */
bool is_blank_at(const struct run *run, const struct op *op, uint32_t region, double share);

/* Whether a kernel is given NaN or +Inf by value. */
bool has_special_argument(const struct run *run, const struct op *op);
