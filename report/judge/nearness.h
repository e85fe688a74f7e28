/* report/judge/nearness.h: how near a name comes to fitting a glob. */
#pragma once

#include <stdint.h>

/* The fewest characters to insert, drop or replace in `glob` for it to fit some part of `name`,
 * whatever the case. A demangled name is long, and a glob is about a small part of it. */
uint32_t glob_distance(const char *glob, const char *name);
