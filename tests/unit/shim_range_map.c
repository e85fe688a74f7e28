#include <criterion/criterion.h>
#include <stdlib.h>

#include "shim/range_map.h"

static struct range_map map;

static void put(uint64_t base, uint64_t size)
{
    struct range *item = malloc(sizeof *item);

    cr_assert(item);
    *item = (struct range){base, size};
    cr_assert(range_map_put(&map, item));
}

static uint64_t base_at(uint64_t address)
{
    const struct range *item = range_map_find(&map, address, 1);

    return item ? item->base : 0;
}

static bool is_odd_tenth(const void *item, const void *unused)
{
    (void)unused;
    return ((const struct range *)item)->base / 10 % 2;
}

Test(range_map, finds_by_any_address_inside_and_none_outside)
{
    put(100, 10);
    put(110, 1);
    cr_assert(base_at(100) == 100 && base_at(109) == 100 && base_at(110) == 110);
    cr_assert(base_at(99) == 0 && base_at(111) == 0 && base_at(UINT64_MAX) == 0);
    cr_assert(range_map_find(&map, 50, 51) && !range_map_find(&map, 50, 50));
}

Test(range_map, a_new_item_replaces_all_that_it_overlaps)
{
    for (uint64_t base = 100; base < 140; base += 10)
        put(base, 10);
    put(115, 10);
    cr_assert(base_at(109) == 100 && base_at(124) == 115 && base_at(130) == 130);
    cr_assert(base_at(110) == 0 && base_at(125) == 0);
}

Test(range_map, take_unlinks)
{
    put(100, 10);
    struct range *taken = range_map_take(&map, 105, 1);

    cr_assert(taken && taken->base == 100 && !range_map_take(&map, 105, 1));
    free(taken);
}

Test(range_map, purge_visits_every_item)
{
    for (uint64_t base = 10; base < 2000; base += 10)
        put(base, 10);
    range_map_purge(&map, is_odd_tenth, NULL);
    for (uint64_t base = 10; base < 2000; base += 10)
        cr_assert_eq(base_at(base), base / 10 % 2 ? 0 : base);
}
