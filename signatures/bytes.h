/* signatures/bytes.h: reading from input that may be damaged. */
#pragma once

#include <string.h>

#include "signatures/signature.h"

static inline bool bytes_hold(struct bytes bytes, uint64_t offset, uint64_t size)
{
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* A little-endian number of up to 8 bytes; 0 if it is out of bounds. */
static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size)
{
    uint64_t number = 0;

    if (bytes_hold(bytes, offset, size))
        memcpy(&number, bytes.data + offset, size);
    return number;
}
