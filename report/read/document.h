/* report/read/document.h: walks a report's JSON one record at a time, however it is laid out, and
 * keeps whatever precedes a cut. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

enum document_status { DOCUMENT_WHOLE, DOCUMENT_CUT, DOCUMENT_MALFORMED };

struct document {
    cJSON *header; /* every member but `records`, for the caller to delete */
    bool has_records;
    enum document_status status;
    size_t stopped_at; /* the offset of the cut or the fault */
};

/* `text` has a NUL after its `size` bytes. A record is borrowed for the call. */
struct document document_walk(const char *text, size_t size,
                              void (*visit)(const cJSON *record, size_t offset, void *closure),
                              void *closure);
