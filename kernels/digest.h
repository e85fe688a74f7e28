/* kernels/digest.h: what stands for a region whose values are not kept. The region is cut into
 * rows, and long rows into chunks, so that a padded batch shares its real rows' digests with an
 * unpadded one. Compiles for both the host and the device. */
#pragma once

#include "kernels/dtype.h"

struct chunking {
    uint32_t row_bytes;
    uint32_t chunk_bytes; /* at most row_bytes; a row's last chunk may be shorter */
    uint32_t dtype;       /* its size divides the region's address and all three lengths */
};

/* The hash says whether bytes changed; the other fields tell rounding from a bug. */
struct chunk_digest {
    uint64_t hash;
    float largest;
    float sum_of_squares;
    float projection;
    uint32_t specials; /* where the NaNs, infinities and huge values are; no sum holds them */
};

HOST_AND_DEVICE uint32_t chunks_per_row(struct chunking chunking)
{
    return (chunking.row_bytes + chunking.chunk_bytes - 1) / chunking.chunk_bytes;
}

HOST_AND_DEVICE uint64_t chunk_count(struct chunking chunking, uint64_t size)
{
    uint64_t rest = size % chunking.row_bytes;

    return size / chunking.row_bytes * chunks_per_row(chunking) +
           (rest + chunking.chunk_bytes - 1) / chunking.chunk_bytes;
}

HOST_AND_DEVICE uint64_t chunk_begin(struct chunking chunking, uint64_t chunk)
{
    uint32_t per_row = chunks_per_row(chunking);

    return chunk / per_row * chunking.row_bytes + chunk % per_row * chunking.chunk_bytes;
}

HOST_AND_DEVICE uint64_t chunk_end(struct chunking chunking, uint64_t chunk, uint64_t size)
{
    uint64_t end = chunk_begin(chunking, chunk + 1);

    return end < size ? end : size;
}

HOST_AND_DEVICE uint64_t position_key(uint64_t position)
{
    uint64_t key = (position + 1) * 0x9e3779b97f4a7c15UL;

    key = (key ^ key >> 32) * 0xd6e8feb86659fd93UL;
    return (key ^ key >> 32) | 1;
}

/* The hash is the sum of each 32-bit word times its position's key. So it is sensitive to order,
 * yet threads may add in any order, and chunks of any size or type add up to the same total. */
HOST_AND_DEVICE uint64_t element_hash(uint64_t bits, uint64_t offset)
{
    uint64_t hash = ((bits & 0xffffffffU) << offset % 4 * 8) * position_key(offset / 4);

    if (bits >> 32)
        hash += (bits >> 32) * position_key(offset / 4 + 1);
    return hash;
}

/* The elements of a word share its key, each turned by its place in the word. */
HOST_AND_DEVICE uint32_t element_key(uint64_t word_key, uint64_t offset)
{
    uint32_t key = (uint32_t)(word_key >> 32);
    uint32_t turn = offset % 4 * 8;

    return key << turn | key >> (32 - turn) % 32;
}

/* Masks are often the lowest finite float, whose square would swamp the sums. */
#define SPECIAL_FROM 1e16F

/* Weights of either sign, from 0.5 to 1: no element is lost, and a swap does not cancel. */
HOST_AND_DEVICE float projection_weight(uint32_t key)
{
    return float_from_bits((key & 0x807fffffU) | 0x3f000000U);
}

HOST_AND_DEVICE void sketch_add(struct chunk_digest *digest, float value, uint32_t key)
{
    float magnitude = __builtin_fabsf(value);

    if (!(magnitude < SPECIAL_FROM)) {
        digest->specials += (key | 1) * (value > 0 ? 1U : value < 0 ? 2U : 3U);
        return;
    }
    digest->largest = magnitude > digest->largest ? magnitude : digest->largest;
    digest->sum_of_squares += value * value;
    digest->projection += value * projection_weight(key);
}

/* Adds the element that lies `offset` bytes into the region. */
HOST_AND_DEVICE void digest_add(struct chunk_digest *digest, enum dtype dtype, uint64_t bits,
                                uint64_t offset)
{
    digest->hash += element_hash(bits, offset);
    if (dtype_is_float(dtype))
        sketch_add(digest, dtype_decode_float(dtype, bits),
                   element_key(position_key(offset / 4), offset));
}
