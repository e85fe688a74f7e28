/* kernels/snapshot.cuh: how the threads of one task copy a region, or digest it. */
#pragma once

#include "kernels/device.cuh"
#include "kernels/probe.h"

typedef uint32_t vector16 __attribute__((ext_vector_type(4)));

/* The threads that share a task, which are whole warps, and this one's place among them. */
struct team {
    uint32_t member;
    uint32_t size;
};

/* Copies whole units from offset `from` on, and returns the offset at which they end. */
template <typename Unit>
DEVICE uint64_t copy_units(struct team team, uint64_t target, uint64_t source, uint64_t from,
                           uint64_t size)
{
    uint64_t end = size - size % sizeof(Unit);

#pragma unroll 1
    for (uint64_t at = from + team.member * sizeof(Unit); at < end; at += team.size * sizeof(Unit))
        *(GLOBAL Unit *)(target + at) = *(const GLOBAL Unit *)(source + at);
    return end;
}

DEVICE void copy_values(struct team team, uint64_t target, uint64_t source, uint64_t size)
{
    uint64_t copied = 0;

    if (source % sizeof(vector16) == 0)
        copied = copy_units<vector16>(team, target, source, copied, size);
    if (source % sizeof(uint32_t) == 0)
        copied = copy_units<uint32_t>(team, target, source, copied, size);
    copy_units<uint8_t>(team, target, source, copied, size);
}

DEVICE uint64_t load_element(uint64_t address, uint32_t size)
{
    switch (size) {
    case 1:
        return *(const GLOBAL uint8_t *)address;
    case 2:
        return *(const GLOBAL uint16_t *)address;
    case 4:
        return *(const GLOBAL uint32_t *)address;
    default:
        return *(const GLOBAL uint64_t *)address;
    }
}

/* As digest_add does for each element, with one key for each word and no branch. It adds nothing
 * and gives false if an element may be special. */
template <enum dtype DTYPE>
DEVICE bool digest_ordinary(struct chunk_digest *digest, vector16 words, uint64_t offset)
{
    const uint32_t size = dtype_size(DTYPE);
    struct chunk_digest sum = *digest;
    float squares = 0;

#pragma unroll
    for (uint32_t word = 0; word < 4; word++) {
        uint64_t key = position_key(offset / 4 + word);

        sum.hash += words[word] * key;
#pragma unroll
        for (uint32_t byte = 0; byte < 4; byte += size) {
            if (!dtype_is_float(DTYPE) || (size == 8 && word % 2))
                continue;
            uint64_t bits = size == 8 ? (uint64_t)words[word | 1] << 32 | words[word]
                                      : words[word] >> byte * 8 & ~0U >> (32 - size * 8) % 32;
            float value = dtype_decode_float(DTYPE, bits);

            squares += value * value;
            sum.largest = __builtin_fmaxf(sum.largest, __builtin_fabsf(value));
            sum.projection += value * projection_weight(element_key(key, byte));
        }
    }
    sum.sum_of_squares += squares;
    if (!(squares < SPECIAL_FROM * SPECIAL_FROM / 2))
        return false;
    *digest = sum;
    return true;
}

DEVICE bool digest_ordinary(struct chunk_digest *digest, enum dtype dtype, vector16 words,
                            uint64_t offset)
{
    switch (dtype) {
    case DTYPE_FLOAT8_E4M3:
        return digest_ordinary<DTYPE_FLOAT8_E4M3>(digest, words, offset);
    case DTYPE_FLOAT8_E5M2:
        return digest_ordinary<DTYPE_FLOAT8_E5M2>(digest, words, offset);
    case DTYPE_FLOAT16:
        return digest_ordinary<DTYPE_FLOAT16>(digest, words, offset);
    case DTYPE_BFLOAT16:
        return digest_ordinary<DTYPE_BFLOAT16>(digest, words, offset);
    case DTYPE_FLOAT32:
        return digest_ordinary<DTYPE_FLOAT32>(digest, words, offset);
    case DTYPE_FLOAT64:
        return digest_ordinary<DTYPE_FLOAT64>(digest, words, offset);
    default:
        return digest_ordinary<DTYPE_UINT32>(digest, words, offset);
    }
}

/* It shifts the elements out, since an index would move the vector to local memory. */
DEVICE void digest_each(struct chunk_digest *digest, enum dtype dtype, vector16 words,
                        uint64_t offset)
{
    uint32_t size = dtype_size(dtype);
    uint64_t low = (uint64_t)words[1] << 32 | words[0];
    uint64_t high = (uint64_t)words[3] << 32 | words[2];

#pragma unroll 1
    for (uint32_t at = 0; at < sizeof words; at += size) {
        uint64_t bits = (at < 8 ? low : high) >> at % 8 * 8;

        digest_add(digest, dtype, bits & ~0UL >> (64 - size * 8), offset + at);
    }
}

/* One lane's share of a chunk, which lies `begin` bytes into the region at `source`. */
DEVICE struct chunk_digest digest_share(struct team lanes, enum dtype dtype, uint64_t source,
                                        uint64_t begin, uint32_t length)
{
    const uint32_t vector = sizeof(vector16);
    struct chunk_digest digest = {};
    uint64_t address = source + begin;
    /* The hash's words count from the region's start, and a vector must hold whole ones. */
    uint32_t aligned = source % 4 ? length : (uint32_t)-address % vector;
    uint32_t body = aligned < length ? aligned : length;
    uint32_t tail = length - (length - body) % vector;
    uint32_t at = body + lanes.member * vector;
    vector16 next = {};

    if (at < tail)
        next = *(const GLOBAL vector16 *)(address + at);
#pragma unroll 1
    while (at < tail) {
        vector16 words = next;
        uint64_t offset = begin + at;

        /* The next load is in flight during the arithmetic. */
        at += lanes.size * vector;
        if (at < tail)
            next = *(const GLOBAL vector16 *)(address + at);
        if (!digest_ordinary(&digest, dtype, words, offset))
            digest_each(&digest, dtype, words, offset);
    }

    uint32_t element = dtype_size(dtype);

#pragma unroll 1
    for (uint32_t i = lanes.member * element; i < body + length - tail; i += lanes.size * element) {
        at = i < body ? i : tail + (i - body);
        digest_add(&digest, dtype, load_element(address + at, element), begin + at);
    }
    return digest;
}

DEVICE uint32_t from_other_lane(uint32_t value, uint32_t distance)
{
    return __nvvm_shfl_sync_bfly_i32(~0U, (int)value, (int)distance, WARP - 1);
}

DEVICE float from_other_lane(float value, uint32_t distance)
{
    return __nvvm_shfl_sync_bfly_f32(~0U, value, (int)distance, WARP - 1);
}

DEVICE uint64_t from_other_lane(uint64_t value, uint32_t distance)
{
    return (uint64_t)from_other_lane((uint32_t)(value >> 32), distance) << 32 |
           from_other_lane((uint32_t)value, distance);
}

/* Leaves the digest of each group of `lanes` in all of its lanes. */
DEVICE void reduce_over_lanes(struct chunk_digest *digest, uint32_t lanes)
{
#pragma unroll 1
    for (uint32_t distance = lanes / 2; distance > 0; distance /= 2) {
        digest->hash += from_other_lane(digest->hash, distance);
        digest->largest =
            __builtin_fmaxf(digest->largest, from_other_lane(digest->largest, distance));
        digest->sum_of_squares += from_other_lane(digest->sum_of_squares, distance);
        digest->projection += from_other_lane(digest->projection, distance);
        digest->specials += from_other_lane(digest->specials, distance);
    }
}

DEVICE uint64_t join_words(float low, uint32_t high)
{
    return (uint64_t)high << 32 | __builtin_bit_cast(uint32_t, low);
}

/* Three lanes store a third each, so that a warp's digests cross the bus in one write. */
DEVICE void store_digest(uint64_t target, const struct chunk_digest &digest, uint32_t lane)
{
    uint64_t sizes =
        join_words(digest.largest, __builtin_bit_cast(uint32_t, digest.sum_of_squares));
    uint64_t rest = join_words(digest.projection, digest.specials);

    if (lane < sizeof digest / sizeof(uint64_t))
        ((GLOBAL uint64_t *)target)[lane] = lane == 0 ? digest.hash : lane == 1 ? sizes : rest;
}

/* A group of lanes to a chunk: neighbouring lanes read neighbouring vectors. */
DEVICE void digest_chunks(struct team team, uint64_t target, uint64_t source, uint64_t size,
                          struct chunking chunking)
{
    uint32_t lanes = lanes_per_chunk(chunking.chunk_bytes);
    uint32_t shift = __builtin_ctz(lanes);
    uint32_t lane = team.member & (lanes - 1);
    uint32_t per_row = chunks_per_row(chunking);

    for (uint32_t chunk = team.member >> shift;; chunk += team.size >> shift) {
        uint32_t in_row = chunk % per_row * chunking.chunk_bytes;
        uint32_t left_in_row = chunking.row_bytes - in_row;
        uint64_t begin = (uint64_t)(chunk / per_row) * chunking.row_bytes + in_row;
        uint64_t length = left_in_row < chunking.chunk_bytes ? left_in_row : chunking.chunk_bytes;

        /* The shuffles need the whole warp, so it leaves together. */
        if (!__nvvm_vote_any_sync(~0U, begin < size))
            return;
        struct chunk_digest digest = {};

        if (begin < size)
            digest = digest_share({lane, lanes}, (enum dtype)chunking.dtype, source, begin,
                                  (uint32_t)(length < size - begin ? length : size - begin));
        reduce_over_lanes(&digest, lanes);
        if (begin < size)
            store_digest(target + chunk * sizeof digest, digest, lane);
    }
}
