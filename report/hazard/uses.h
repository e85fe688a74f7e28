/* report/hazard/uses.h: what an operation is known to do with a region. A kernel's arguments carry
 * junk, so being given a pointer proves nothing: its code or a probe must show the use. */
#pragma once

#include "report/read/run.h"

#define UNPROVEN_POINTER "neither its PTX nor a probe shows that it uses that pointer"

struct uses {
    struct index_map sites;     /* by site and region: a probe saw it write there */
    struct index_map arguments; /* by kernel and offset: the same, in any launch */
};

struct use {
    bool reads;        /* surely */
    bool writes;       /* surely */
    bool synchronises; /* by atomic or volatile accesses */
    bool is_known;     /* all that it does there is known, from its call or its code */
    bool is_plausible; /* it does not look like junk */
};

struct uses uses_learn(const struct run *run);
void uses_free(struct uses *uses);

struct use use_of(const struct uses *uses, const struct site *site, uint32_t region);

static inline bool is_sure(struct use use)
{
    return use.reads || use.writes;
}

/* Whether a probe saw this very operation change the region, and no other can have. */
bool changed_by_itself(const struct op *op, uint32_t region);

/* The bytes that belong to the region's buffer for certain. With no known end, they run from the
 * pointer to the last byte that the operation changed. */
struct span certain_span(const struct op *op, uint32_t region);
