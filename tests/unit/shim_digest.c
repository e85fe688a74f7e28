#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "report/snapshot.h"

static uint64_t hash_of(const void *values, uint64_t size)
{
    return snapshot_hash(&(struct snapshot){.form = SNAPSHOT_VALUES, .size = size, .data = values});
}

static struct chunk_digest digest_of(const float *values, uint32_t count)
{
    uint32_t size = count * sizeof *values;
    struct chunk_digest *all =
        digest_values(values, size, (struct chunking){size, size, DTYPE_FLOAT32});
    struct chunk_digest only = *all;

    free(all);
    return only;
}

static struct region matrix(uint32_t rows, uint32_t columns)
{
    return (struct region){
        .address = 0x1000,
        .size = (uint64_t)rows * columns * 2,
        .shape = {rows, columns},
        .rank = 2,
        .dtype = DTYPE_BFLOAT16,
    };
}

Test(chunking, chunks_tile_the_region_and_never_cross_a_row)
{
    struct chunking chunking = {.row_bytes = 10, .chunk_bytes = 4};

    for (uint64_t size = 0; size < 35; size++) {
        uint64_t covered = 0;

        for (uint64_t chunk = 0; chunk < chunk_count(chunking, size); chunk++) {
            uint64_t end = chunk_end(chunking, chunk, size);

            cr_assert_eq(chunk_begin(chunking, chunk), covered);
            cr_assert(end > covered && end - covered <= 4 && (end - 1) / 10 == covered / 10);
            covered = end;
        }
        cr_assert_eq(covered, size);
    }
}

Test(chunking, padding_a_batch_keeps_its_rows)
{
    struct region batch = matrix(3, 3000);
    struct region padded = matrix(4096, 3000);
    struct chunking expected = {6000, 4096, DTYPE_BFLOAT16};
    struct chunking found[] = {region_chunking(&batch), region_chunking(&padded)};

    cr_assert_arr_eq(&found[0], &expected, sizeof expected);
    cr_assert_arr_eq(&found[1], &expected, sizeof expected);
}

Test(chunking, a_probe_never_reads_a_misaligned_or_partial_element)
{
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        for (uint32_t variant = 0; variant < 8 * 8 * 8; variant++) {
            struct region region = matrix(5, 33 + variant % 8);

            region.dtype = dtype;
            region.address += variant / 8 % 8;
            region.size += variant / 64;
            struct chunking chunking = region_chunking(&region);
            uint64_t all = region.address | region.size | chunking.row_bytes | chunking.chunk_bytes;

            if (all % dtype_size(chunking.dtype) != 0)
                cr_assert_fail("dtype %d, variant %u", dtype, variant);
        }
    }
}

Test(hash, is_the_same_for_any_chunks_and_any_element_type)
{
    unsigned char bytes[1000];

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)position_key(i * 7);
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        for (uint32_t row = 8; row < 2000; row *= 3) {
            struct chunking chunking = {row, (uint32_t)smaller(row, 40), dtype};
            struct chunk_digest *digests = digest_values(bytes, sizeof bytes, chunking);
            struct snapshot digested = {SNAPSHOT_DIGESTS, sizeof bytes, chunking, digests};

            cr_assert_eq(snapshot_hash(&digested), hash_of(bytes, sizeof bytes));
            free(digests);
        }
    }
}

Test(hash, changes_with_any_bit_and_with_order)
{
    unsigned char bytes[11] = {0};

    for (unsigned bit = 0; bit < 8 * sizeof bytes; bit++) {
        bytes[bit / 8] = (unsigned char)(1 << bit % 8);
        cr_assert_neq(hash_of(bytes, sizeof bytes), 0);
        bytes[bit / 8] = 0;
    }
    cr_assert_neq(hash_of((int[]){1, 2}, 8), hash_of((int[]){2, 1}, 8));
}

Test(sketch, measures_size_and_notices_a_swap)
{
    struct chunk_digest digest = digest_of((float[]){3, -4}, 2);

    cr_assert(digest.largest == 4 && digest.sum_of_squares == 25 && digest.specials == 0);
    cr_assert_neq(digest.projection, digest_of((float[]){-4, 3}, 2).projection);
}

Test(sketch, keeps_special_values_apart_by_place_and_kind)
{
    struct chunk_digest masked = digest_of((float[]){2, -3e38F}, 2);

    cr_assert(masked.largest == 2 && masked.sum_of_squares == 4 && isfinite(masked.projection));
    cr_assert_eq(masked.specials, digest_of((float[]){2, -INFINITY}, 2).specials);
    cr_assert_neq(masked.specials, digest_of((float[]){-INFINITY, 2}, 2).specials);
    cr_assert_neq(masked.specials, digest_of((float[]){2, INFINITY}, 2).specials);
    cr_assert_neq(masked.specials, digest_of((float[]){2, NAN}, 2).specials);
}

Test(change, spans_bytes_of_values_and_whole_chunks_of_digests)
{
    unsigned char old[30] = {0};
    unsigned char new[30] = {[9] = 1, [26] = 1};
    struct chunking chunking = {8, 8, DTYPE_UINT8};
    struct snapshot before = {SNAPSHOT_VALUES, sizeof old, chunking, old};
    struct snapshot after = {SNAPSHOT_VALUES, sizeof new, chunking, new};
    struct span change = snapshot_change(&before, &after);

    cr_assert(change.begin == 9 && change.end == 27);
    change = snapshot_change(&after, &after);
    cr_assert_eq(change.begin, change.end);

    before.form = after.form = SNAPSHOT_DIGESTS;
    before.data = digest_values(old, sizeof old, chunking);
    after.data = digest_values(new, sizeof new, chunking);
    change = snapshot_change(&before, &after);
    cr_assert(change.begin == 8 && change.end == 30);
    free((void *)before.data);
    free((void *)after.data);
}
