/* report/read/scratch.h: memory that is backed by a nameless file, so that the kernel can take it
 * back, and a run of any length can be judged. A timer keeps the resident part small.
 *
 * It is for one thread of a program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed. NULL if no disk has room, or after scratch_forbid. */
void *scratch_map(size_t size);

/* False if scratch_map did not give this. */
bool scratch_unmap(void *memory);

/* A nameless file in scratch_folder, for any thread. These leave the cause of a failure in errno.
 */
int scratch_file(void);
bool scratch_write(int fd, const void *data, size_t size);
const char *scratch_folder(void);

/* For a library, which must not take a signal from its host. */
void scratch_forbid(void);
