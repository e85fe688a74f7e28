/* report/judge/compare.h: compares a region's content in the two runs, relative to its pointer. */
#pragma once

#include "report/judge/noise.h"
#include "report/judge/padding.h"

struct content {
    const struct run *run;
    const struct region *region;
    struct snapshot snapshot;
};

struct question {
    struct content eager;
    struct content replay;
    const uint8_t *mask; /* a byte for each of the eager region's; NULL selects all */
    uint64_t limit;      /* eager bytes from here on are left out */
    enum dtype likely;   /* to use where neither region has a type */
    const struct circumstances *circumstances;
};

/* One element, by its place in the eager region. */
struct element {
    uint64_t offset;
    uint64_t replay_offset;
    uint64_t eager_bits;
    uint64_t replay_bits;
};

enum agreement {
    NOT_COMPARED,
    SAME_BITS,
    WITHIN_TOLERANCE,
    ROUNDING, /* past the tolerance, but no further than noise goes */
    DIFFERENT,
};

enum doubt {
    DOUBT_NONE,
    DOUBT_UNTYPED,    /* nothing says what the bytes are */
    DOUBT_CHUNK_EDGE, /* the digests that differ may take in padding */
    DOUBT_NEIGHBOUR,  /* or something else that differed already */
    DOUBT_DROWNED,    /* no jump, but noise itself has grown past the ceiling */
    DOUBT_BLIND,      /* unprobed work may have added this much rounding */
    DOUBT_CONCURRENT, /* another stream or process may have written the bytes */
};

enum { WITNESS_WORST, WITNESS_FIRST, WITNESS_LAST, WITNESS_COUNT };

struct comparison {
    enum agreement agreement;
    enum doubt doubt;
    enum dtype dtype;
    bool dtype_inferred;
    bool by_digests;           /* then errors are estimates, and counts take in whole chunks */
    bool differs_off_the_edge; /* by digests: in a chunk that can hold no padding */
    bool partial;              /* some selected elements could not be compared */
    uint64_t compared;
    uint64_t wrong;
    uint64_t missing;       /* selected elements that the replay's region does not have */
    struct span wrong_span; /* in eager bytes, missing elements included */
    /* Among the wrong elements; if there is none, among all. */
    double max_rel_err;
    bool has_witnesses;
    struct element witnesses[WITNESS_COUNT];
    struct error_profile error;
    double excess; /* of a float output, over its allowance */
};

struct comparison compare(const struct question *question);

/* A mask, for the caller to free, of what differs between two snapshots of one region. */
uint8_t *mask_of_change(const struct snapshot *before, const struct snapshot *after);

double element_value(enum dtype dtype, uint64_t bits);

static inline bool differs_at_edges_only(const struct comparison *comparison)
{
    return comparison->doubt == DOUBT_CHUNK_EDGE || comparison->doubt == DOUBT_NEIGHBOUR;
}

static inline uint64_t worst_index(const struct comparison *comparison)
{
    return comparison->witnesses[WITNESS_WORST].offset / dtype_size(comparison->dtype);
}
