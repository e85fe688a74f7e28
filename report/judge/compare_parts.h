/* report/judge/compare_parts.h: what the comparison of values and that of digests share. */
#pragma once

#include "report/judge/blocks.h"
#include "report/judge/compare.h"

/* Keeps a relative error finite where the eager value is 0. */
#define SMALLEST_MAGNITUDE 1e-9

/* The type on record in either run, or DTYPE_UNKNOWN. */
enum dtype declared_dtype(const struct question *question);

/* Each counts and measures; compare() then draws the conclusion. */
struct comparison compare_values(const struct question *question);
struct comparison compare_digests(const struct question *question);

/* The result is the same with any that the CPU has. */
struct comparison compare_values_with(const struct question *question, enum vectors vectors);

/* The snapshot as digests, for the caller to free; NULL if it has digests of other chunks. */
struct chunk_digest *digests_as(const struct snapshot *snapshot, struct chunking chunking);

/* Accounts for `count` elements at `element` that are not bit for bit the same. */
void tally(struct comparison *comparison, struct element element, uint64_t count, double rel_err,
           enum agreement agreement);

/* Accounts for `count` elements at an eager offset that lies beyond the replay's region. */
void tally_absent(struct comparison *comparison, const struct question *question, uint64_t offset,
                  uint64_t count);

static inline bool is_selected(const uint8_t *mask, uint64_t begin, uint64_t end)
{
    while (mask && begin < end && !mask[begin])
        begin++;
    return begin < end;
}
