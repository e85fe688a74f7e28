/* tests/standin/driver/touches.h: which memory each kernel really read and wrote, for
 * STANDIN_TOUCHES. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `touches` points at a tree of one launch's, which starts as NULL. */
void touches_add(void *touches, uint64_t address, bool is_write);

/* Appends the launch's line to the file, and frees the tree. Needs the API lock. */
void touches_write(void *tree, const char *path, const char *kernel);
