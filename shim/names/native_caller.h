/* shim/names/native_caller.h: the function behind the calling thread's CUDA call. */
#pragma once

#include "shim/kernel_table.h"

/* The innermost one outside CUDA's own libraries and launch stubs, as a source's id; else 0.
 * `kernel` may be NULL. Call without the recorder's lock. */
uint32_t native_caller(const struct kernel *kernel);
