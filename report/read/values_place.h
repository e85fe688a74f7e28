/* report/read/values_place.h: where a report's values are. */
#pragma once

#include <stdbool.h>

/* Beside the report, or else beside the file that it is a link to. Either may have gained a
 * compressor's suffix. If there is none, it is where they should be. For the caller to free. */
char *values_find(const char *report);

bool is_values_name(const char *name);

/* A recording may come from elsewhere, and must not aim the reader at other files. */
bool values_link_away(const char *values, const char *report);
