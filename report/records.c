#include "report/records.h"

#include <string.h>

enum {
    SHORTEST_ROW = 32, /* below this a row's digest is nearly as long as the row */
    WANTED_ROW = 64,
    FINE_CHUNK = 128,
    FINE_CHUNKS_UP_TO = 256 << 10,
    FEW_WATCHED_CHUNKS_UP_TO = 64 << 20,
    LONGEST_CHUNK = 4096,
    LONGEST_ROW = 1 << 30,
};

const char *const op_kind_names[] = {"kernel", "upload", "download", "copy", "memset", "other"};
const char *const bounds_names[] = {"allocation", "window", "block", "tensor", "call"};
const char *const access_names[] = {"unknown", "read", "write"};
const char *const dtype_from_names[] = {"nothing", "adapter",    "ptx",
                                        "name",    "tensor-map", "earlier-kernel"};
const char *const dtype_names[] = {
    "unknown", "bool",     "int8",    "uint8",   "int16",         "uint16",
    "int32",   "uint32",   "int64",   "uint64",  "float8_e4m3fn", "float8_e5m2",
    "float16", "bfloat16", "float32", "float64",
};

int name_index(const char *const *names, int count, const char *name)
{
    for (int i = 0; name && i < count; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

uint64_t shape_elements(const struct region *region)
{
    uint64_t elements = 1;

    for (unsigned axis = 0; axis < region->rank; axis++)
        if (__builtin_mul_overflow(elements, region->shape[axis], &elements))
            return UINT64_MAX;
    return elements;
}

bool region_is_whole_tensor(const struct region *region)
{
    uint32_t element = dtype_size(region->dtype);

    return region->rank > 0 && region->owner_offset == 0 && region->size % element == 0 &&
           shape_elements(region) == region->size / element;
}

/* Untyped memory is sketched as float32, which also follows the high halves of bfloat16 pairs. */
static enum dtype digest_dtype(const struct region *region)
{
    enum dtype dtype = region->dtype;

    if (dtype == DTYPE_UNKNOWN || dtype == DTYPE_INT8 || dtype == DTYPE_UINT8)
        dtype = DTYPE_FLOAT32;
    return (region->address | region->size) % dtype_size(dtype) == 0 ? dtype : DTYPE_UINT8;
}

/* Few enough for a snapshot at every kernel, and enough to keep a GPU busy. */
static uint32_t watched_chunk(uint64_t size)
{
    uint64_t chunks = size <= FEW_WATCHED_CHUNKS_UP_TO ? 512 : 4096;
    uint32_t chunk = FINE_CHUNK;

    while (chunk < LONGEST_ROW && chunk * chunks < size)
        chunk *= 2;
    return chunk;
}

struct chunking region_chunking(const struct region *region)
{
    enum dtype dtype = digest_dtype(region);
    uint64_t row = dtype_size(region->dtype);

    if (region->watched && region->size > FINE_CHUNKS_UP_TO)
        return (struct chunking){watched_chunk(region->size), watched_chunk(region->size), dtype};
    for (int axis = region->rank - 1; axis > 0 && row < WANTED_ROW; axis--)
        row *= region->shape[axis];
    if (row < SHORTEST_ROW || row > LONGEST_ROW || row % dtype_size(dtype) != 0 ||
        region->owner_offset % row != 0)
        row = region->size <= FINE_CHUNKS_UP_TO ? FINE_CHUNK : LONGEST_CHUNK;
    return (struct chunking){(uint32_t)row, (uint32_t)smaller(row, LONGEST_CHUNK), dtype};
}
