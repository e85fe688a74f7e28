#include <criterion/criterion.h>

#include "shim/tensor_map.h"

struct map {
    uint64_t words[16];
};

static void remember(uint64_t number)
{
    tensor_map_remember(&(struct map){{7, 0, number}},
                        (struct mapped_tensor){{number, 16}, DTYPE_FLOAT16});
}

static bool is_known(uint64_t number)
{
    struct mapped_tensor tensor;

    return tensor_map_find(&(struct map){{7, 0, number}}, &tensor) && tensor.range.base == number;
}

static uint64_t extent(CUtensorMapDataType type, unsigned rank, const cuuint64_t *sizes,
                       const cuuint64_t *strides)
{
    return tensor_map_describe(type, rank, (void *)4096, sizes, strides, 0).range.size;
}

Test(tensor_map, an_extent_runs_from_the_first_element_to_the_last)
{
    cr_assert_eq(extent(CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 1, (cuuint64_t[]){5}, NULL), 40);
    cr_assert_eq(
        extent(CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, 2, (cuuint64_t[]){64, 3}, (cuuint64_t[]){48}),
        2 * 48 + 32);
    cr_assert_eq(extent(99, 1, (cuuint64_t[]){5}, NULL), 0);
}

Test(tensor_map, the_largest_one_does_not_wrap_round)
{
    cr_assert_eq(extent(CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, (cuuint64_t[]){16, (1ULL << 31) + 1},
                        (cuuint64_t[]){1ULL << 39}),
                 UINT64_MAX - 4096);
}

Test(tensor_map, the_table_is_made_at_the_first_map)
{
    cr_assert(!tensor_maps_in_use() && !is_known(1));
    remember(1);
    cr_assert(tensor_maps_in_use() && is_known(1) && !is_known(2));
}

Test(tensor_map, a_map_is_still_known_after_cutlass_has_cleared_its_bit)
{
    struct mapped_tensor tensor = {{64, 16}, DTYPE_FLOAT16};

    tensor_map_remember(&(struct map){{7, 1 << 21}}, tensor);
    cr_assert(tensor_map_find(&(struct map){{7, 0}}, &tensor));
    cr_assert_not(tensor_map_find(&(struct map){{7, 1 << 20}}, &tensor));
}

Test(tensor_map, a_map_in_use_outlasts_a_flood_and_an_idle_one_does_not)
{
    remember(1);
    remember(2);
    for (uint64_t number = 3; number < 300000; number++) {
        remember(number);
        if (number % 1000 == 0)
            cr_assert(is_known(1));
    }
    cr_assert_not(is_known(2));
}
