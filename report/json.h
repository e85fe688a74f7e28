/* report/json.h: small additions to cJSON for building records.
 *
 * A record that ran out of memory halfway must not be written as if whole, so a failed addition
 * is remembered, per thread, until json_print reports it. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#include "report/utf8.h"

/* Adds `item` to an object, or to an array if `key` is NULL, and returns it. NULL is tolerated.
 * The key must outlive the object. */
cJSON *json_put(cJSON *parent, const char *key, cJSON *item);

/* Exact up to 2^53; addresses and hashes take json_hex. */
cJSON *json_count(uint64_t count);
cJSON *json_hex(uint64_t value);
cJSON *json_counts(const uint32_t *counts, unsigned length);

/* Bytes that are not UTF-8 become U+FFFD, since JSON cannot hold them. */
cJSON *json_text(const char *text);

/* Deletes `item` and returns it as one line for the caller to free; NULL when memory ran out.
 * Control characters are escaped, so it is safe on a terminal. */
char *json_print(cJSON *item);
