/* report/read/compact_json.h: parses the JSON that the shim writes into cJSON's own nodes, with no
 * allocation and no strtod. That is several times faster. Anything else is left to cJSON: spaces,
 * escapes, fractions, very long records, and all faults. */
#pragma once

#include <cJSON.h>

struct compact_json {
    cJSON nodes[2048];
    char strings[1 << 14];
};

/* Parses the object at `*at`, in text that ends with a NUL, and moves past it. It lasts until the
 * next call, and is not to be deleted. NULL, with `*at` as it was, if cJSON must do it. */
const cJSON *compact_json_parse(struct compact_json *room, const char **at);
