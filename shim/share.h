/* shim/share.h: names for memory that processes share. A name is the same in each process that
 * holds the handle, and 0 if none can be found. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For a handle that travels as bytes. */
uint64_t share_of_bytes(const void *handle, size_t size);

/* For one that travels as a file descriptor. The exporter names it, and an importer reads that. */
uint64_t share_name_descriptor(int descriptor);
uint64_t share_of_descriptor(int descriptor);
