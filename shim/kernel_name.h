/* shim/kernel_name.h: what a kernel's demangled name says of its parameters. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets dtypes[i] where parameter i is a plain pointer to a known type, and the others to
 * DTYPE_UNKNOWN. All are unknown unless the name lists exactly `count` parameters. */
void kernel_name_pointer_dtypes(const char *name, uint8_t *dtypes, uint32_t count);

/* False also for a name that is not a C++ signature. */
bool kernel_name_has_parameters(const char *name);
