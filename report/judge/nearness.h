/* report/judge/nearness.h: how near a name comes to fitting a glob. */
#pragma once

#include "report/read/retype.h"

/* The fewest characters to insert, drop or replace in `glob` for it to fit some part of `name`,
 * whatever the case. A demangled name is long, and a glob is about a small part of it. Of several
 * globs between '|', the nearest counts. */
uint32_t glob_distance(const char *glob, const char *name);

enum { NEAREST_NAMES = 3 };

/* Puts the different names that come nearest in `nearest`, the best first, and says how many. */
uint32_t nearest_names(const char *glob, char *const *names, uint32_t count,
                       const char *nearest[NEAREST_NAMES]);

/* "the nearest are 'a', 'b'", for the caller to free; NULL if there is no name. */
char *nearest_names_text(const char *glob, char *const *names, uint32_t count);

/* NULL, or a sentence about a --dtype glob that fitted nothing, with this run's nearest kernels. */
char *refuse_unused_dtype(const struct dtype_rules *rules, const struct run *run);
