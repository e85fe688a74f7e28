/* report/read/text_window.h: the part of a file that is being parsed, so that a report of any
 * length is read in the same memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "report/unpacker.h"

struct text_window {
    char *text; /* with a NUL after it */
    size_t size;
    size_t offset; /* of `text` in the file */
    size_t capacity;
    struct unpacker *file; /* NULL if it could not be opened */
    int open_error;
    bool ended; /* nothing more will be read */
};

/* Reads the first block. Something that cannot be a report may be gigabytes long, or endless, so it
 * ends with the block that shows that. */
struct text_window text_window_open(const char *path);

/* Drops the first `passed` bytes, and reads at least as much as is left. `text` may move. */
void text_window_advance(struct text_window *window, size_t passed);
void text_window_close(struct text_window *window);
