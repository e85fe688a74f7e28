/* report/read/document.h: walks a report's JSON one record at a time, however it is laid out, and
 * keeps whatever precedes a cut. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stddef.h>

#include "report/read/text_window.h"

enum document_status {
    DOCUMENT_WHOLE,
    DOCUMENT_CUT,
    DOCUMENT_MALFORMED,
    DOCUMENT_TOO_LONG, /* a record is, or the header */
    DOCUMENT_TOO_DEEP,
};

struct document {
    cJSON *header; /* every member but `records`, for the caller to delete */
    bool has_records;
    enum document_status status;
    size_t stopped_at; /* the offset of the cut or the fault */
};

struct visitor {
    /* The record is borrowed for the call. */
    void (*visit)(const cJSON *record, size_t offset, void *closure);
    /* If set, it is asked about each record that looks to be one line, before that is parsed. */
    bool (*skips)(const char *line, size_t length, void *closure);
    void *closure;
};

/* Takes the window to the file's end, unless it passes a limit. */
struct document document_read(struct text_window *window, struct visitor visitor);
