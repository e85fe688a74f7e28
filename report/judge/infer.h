/* report/judge/infer.h: the type of memory that has none on record, from what its bits look like.
 */
#pragma once

#include "report/records.h"

/* Looks at the words of `values` that `mask` selects, or at all if it is NULL. DTYPE_UNKNOWN where
 * they look like neither floats nor small integers. */
enum dtype infer_dtype(const void *values, uint64_t size, const uint8_t *mask);

/* The type to compare in. Bytes may be floats in disguise, and so may floats be integers. */
enum dtype settle_dtype(enum dtype declared, const void *values, uint64_t size,
                        const uint8_t *mask);
