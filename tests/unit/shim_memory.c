#include <criterion/criterion.h>

#include "shim/memory.h"
#include "shim/settings.h"

enum { BASE = 0x1000000, PAGE = 0x1000, WINDOW = 64 << 10, LARGE = 1 << 20 };

static const struct place here = {(CUcontext)1, 0};
static const struct place other_context = {(CUcontext)2, 0};
static const struct place other_device = {(CUcontext)3, 1};

static void set_limits(void)
{
    settings.digest_bytes = LARGE;
}

TestSuite(memory, .init = set_limits);

static void add(uint64_t base, uint64_t size, enum memory_kind kind)
{
    memory_add((struct range){base, size}, kind, here);
}

/* With size 0 where the address is no live pointer. */
static struct region resolve(uint64_t address, enum dtype declared)
{
    struct region region = {0};

    memory_resolve_pointer(here, address, declared, &region);
    return region;
}

Test(memory, a_region_ends_with_its_allocation_even_beside_another)
{
    add(BASE, PAGE, MEMORY_DEVICE);
    add(BASE + PAGE, PAGE, MEMORY_DEVICE);
    struct region region = resolve(BASE + 16, DTYPE_UNKNOWN);

    cr_assert(region.size == PAGE - 16 && region.owner_offset == 16);
    cr_assert_eq(region.bounds, BOUNDS_ALLOCATION);
    cr_assert_not(memory_readable(here, BASE, PAGE + 1));
    cr_assert_eq(resolve(BASE - 1, DTYPE_UNKNOWN).size, 0);
}

Test(memory, an_arena_is_read_through_windows)
{
    add(BASE, LARGE, MEMORY_DEVICE);
    cr_assert_eq(resolve(BASE, DTYPE_UNKNOWN).size, LARGE);
    cr_assert_eq(resolve(BASE + PAGE, DTYPE_UNKNOWN).size, WINDOW);
    cr_assert_eq(resolve(BASE, DTYPE_UNKNOWN).bounds, BOUNDS_WINDOW);
}

Test(memory, only_mapped_memory_is_read_from_another_context)
{
    add(BASE, PAGE, MEMORY_DEVICE);
    add(BASE + PAGE, PAGE, MEMORY_MAPPED);
    cr_assert_not(memory_readable(other_context, BASE, 1));
    cr_assert(memory_readable(other_context, BASE + PAGE, 1));
    cr_assert_not(memory_readable(other_device, BASE + PAGE, 1));

    memory_forget_context(here.context);
    cr_assert_not(memory_readable(here, BASE, 1));
    cr_assert(memory_readable(here, BASE + PAGE, 1));
}

Test(memory, a_release_hides_memory_at_once_and_a_refusal_brings_it_back)
{
    struct range range = {BASE, PAGE};

    add(BASE, PAGE, MEMORY_DEVICE);
    uint64_t epoch = memory_epoch();
    memory_begin_release(range);
    cr_assert(!memory_readable(here, BASE, 1) && memory_epoch() > epoch);
    memory_end_release(range, false);
    cr_assert(memory_readable(here, BASE, PAGE));
}

Test(memory, an_address_that_is_reissued_during_a_release_stays)
{
    struct range range = {BASE, PAGE};

    add(BASE, PAGE, MEMORY_DEVICE);
    memory_begin_release(range);
    add(BASE, 16, MEMORY_DEVICE);
    memory_end_release(range, true);
    cr_assert(memory_readable(here, BASE, 16) && !memory_readable(here, BASE, 17));
}

Test(memory, an_unmap_leaves_both_ends_of_a_grant)
{
    struct range middle = {BASE + PAGE, PAGE};

    add(BASE, 3 * PAGE, MEMORY_MAPPED);
    memory_begin_release(middle);
    memory_end_release(middle, true);
    cr_assert(memory_readable(here, BASE, PAGE) && memory_readable(here, BASE + 2 * PAGE, PAGE));
    cr_assert(!memory_readable(here, BASE, PAGE + 1) && !memory_readable(here, middle.base, 1));
}

Test(memory, a_second_grant_of_a_part_keeps_the_rest)
{
    add(BASE, 3 * PAGE, MEMORY_MAPPED);
    add(BASE + PAGE, PAGE, MEMORY_MAPPED);
    cr_assert(memory_readable(here, BASE, 3 * PAGE));
}

Test(memory, a_block_runs_across_mapped_pieces_as_far_as_they_go)
{
    add(BASE, PAGE, MEMORY_MAPPED);
    add(BASE + PAGE, PAGE, MEMORY_MAPPED);
    cr_assert(memory_add_block((struct range){BASE, 3 * PAGE}, false));
    struct region region = resolve(BASE, DTYPE_UNKNOWN);

    cr_assert(region.size == 2 * PAGE && region.bounds == BOUNDS_WINDOW);
}

Test(memory, a_pointer_into_a_freed_block_is_junk)
{
    add(BASE, PAGE, MEMORY_DEVICE);
    memory_add_block((struct range){BASE, 512}, false);
    cr_assert_eq(resolve(BASE, DTYPE_UNKNOWN).bounds, BOUNDS_BLOCK);
    memory_remove_block(BASE);
    cr_assert_eq(resolve(BASE, DTYPE_UNKNOWN).size, 0);
}

Test(memory, the_type_belongs_to_the_pointer)
{
    add(BASE, PAGE, MEMORY_DEVICE);
    memory_add_block((struct range){BASE, 512}, false);
    memory_describe_block(BASE, 24, DTYPE_INT8, (uint32_t[]){3, 8}, 2);
    struct region region = resolve(BASE, DTYPE_BFLOAT16);

    cr_assert(region.size == 24 && region.dtype == DTYPE_BFLOAT16 && region.shape[1] == 4);
    cr_assert(region_is_whole_tensor(&region));
    cr_assert_eq(resolve(BASE, DTYPE_UNKNOWN).dtype, DTYPE_INT8);
}

Test(memory, floats_that_are_moved_as_integers_stay_floats)
{
    add(BASE, PAGE, MEMORY_DEVICE);
    memory_add_block((struct range){BASE, 512}, false);
    memory_describe_block(BASE, 16, DTYPE_FLOAT16, (uint32_t[]){8}, 1);
    cr_assert_eq(resolve(BASE, DTYPE_INT64).dtype, DTYPE_FLOAT16);
}

static struct region resolve_tensor(uint64_t address, uint64_t size)
{
    struct region region = {0};

    memory_resolve_tensor(here, (struct range){address, size}, DTYPE_FLOAT16, &region);
    return region;
}

Test(memory, a_tensor_maps_extent_counts_as_far_as_its_owner_goes)
{
    add(BASE, LARGE, MEMORY_DEVICE);
    cr_assert_eq(resolve_tensor(BASE + PAGE, 2 * WINDOW).size, 2 * WINDOW);
    cr_assert_eq(resolve_tensor(BASE + PAGE, 2 * LARGE).size, LARGE - PAGE);

    memory_add_block((struct range){BASE, 512}, false);
    cr_assert_eq(resolve_tensor(BASE, PAGE).size, 512);
    memory_describe_block(BASE, 64, DTYPE_FLOAT16, (uint32_t[]){32}, 1);
    cr_assert_eq(resolve_tensor(BASE, PAGE).bounds, BOUNDS_TENSOR);
    cr_assert_eq(resolve_tensor(BASE, 32).size, 32);
}
