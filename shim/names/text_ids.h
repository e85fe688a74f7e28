/* shim/names/text_ids.h: numbers names, so that the report describes each once.
 * Every function needs the recorder's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct text_ids {
    void *root;
    uint32_t count;
    uint32_t last_id;
};

/* From 1. Programs put counters in their names, so the table is emptied when it grows long, and a
 * name may then be new for a second time. */
uint32_t text_id(struct text_ids *ids, uint64_t number, const char *first, const char *second,
                 bool *is_new);

/* The id of a `source` record, which it writes if need be. `line` may be 0, and a text empty. */
uint32_t source_id(const char *file, uint32_t line, const char *function);
