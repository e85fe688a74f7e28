#include <criterion/criterion.h>

#include "report/read/index_map.h"

static struct index_map map;

static void tear_down(void)
{
    index_map_free(&map);
}

TestSuite(index_map, .fini = tear_down);

Test(index_map, every_key_starts_at_zero_and_a_look_up_adds_none)
{
    cr_assert_eq(index_map_get(&map, 7), 0);
    cr_assert_eq(*index_map_at(&map, 7), 0);
    cr_assert_eq(index_map_get(&map, 8), 0);
    cr_assert_eq(map.used, 1);
}

Test(index_map, no_key_is_reserved)
{
    *index_map_at(&map, 0) = 1;
    *index_map_at(&map, UINT64_MAX) = UINT32_MAX;
    ++*index_map_at(&map, 0);
    cr_assert(index_map_get(&map, 0) == 2 && index_map_get(&map, UINT64_MAX) == UINT32_MAX);
    cr_assert_eq(map.used, 2);
}

Test(index_map, growing_keeps_keys_that_differ_only_in_high_bits)
{
    enum { COUNT = 50000 };
    uint32_t kept = 0;

    for (uint32_t i = 1; i <= COUNT; i++)
        *index_map_at(&map, (uint64_t)i << 40) = i;
    for (uint32_t i = 1; i <= COUNT; i++)
        kept += index_map_get(&map, (uint64_t)i << 40) == i && !index_map_get(&map, i);
    cr_assert_eq(kept, COUNT);
}

Test(index_map, is_empty_once_freed)
{
    *index_map_at(&map, 7) = 1;
    index_map_free(&map);
    cr_assert_eq(*index_map_at(&map, 7), 0);
}
