/* shim/arguments.h: what a launch's arguments point at, by the kernel's signature where it has one,
 * and else by their look. */
#pragma once

#include "shim/kernel_table.h"
#include "shim/memory.h"

/* Adds to `op`, which has room for MAX_REGIONS. Needs the recorder's lock. */
void arguments_resolve(const struct kernel *kernel, const unsigned char *args, struct place place,
                       struct operation *op);

/* Bytes that the kernel never loads come out as zeros. They are mostly stack junk. */
void arguments_copy_used(const struct kernel *kernel, const unsigned char *args,
                         unsigned char *copy);
