/* report/values_format.h: the values file, which is a header and then blobs. A report names a blob
 * by its offset in this file, so neither side needs an index. Numbers are little-endian. */
#pragma once

#include <stdint.h>

#define VALUES_MAGIC "PSVALUES"

/* No blob starts at the header's offset. */
enum { NO_BLOB = 0 };

struct values_header {
    char magic[8];
    uint64_t schema;
    uint64_t run_id;
};

struct blob_header {
    uint64_t checksum; /* XXH3 of the data before compression */
    uint64_t region_size;
    uint32_t stored_bytes;
    uint32_t row_bytes;
    uint32_t chunk_bytes;
    uint8_t form;
    uint8_t dtype;
    uint8_t compressed; /* as one zstd frame */
    uint8_t unused;
};

_Static_assert(sizeof(struct values_header) == 24 && sizeof(struct blob_header) == 32,
               "the file's layout must not depend on the compiler");
