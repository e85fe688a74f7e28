#include "shim/memory.h"

#include <stdlib.h>
#include <string.h>

#include "shim/settings.h"

/* How far a pointer is followed in an allocation that holds other things too. */
enum { WINDOW_BYTES = 64 << 10 };

const char *const memory_kind_names[] = {"device", "pool", "mapped", "managed", "pinned"};

struct allocation {
    struct range range;
    struct place place;
    enum memory_kind kind;
    uint32_t id;
    bool leaving;
    bool has_blocks;
    bool has_inner_pointers;
    /* A copy has no type of its own, so it borrows that of the last kernel with its pointer. */
    uint64_t typed_address;
    enum dtype dtype;
};

struct block {
    struct range range;
    uint32_t id;
    uint32_t shape[MAX_RANK];
    uint8_t rank;
    uint8_t dtype;
    uint8_t bounds;
    bool captured;
};

static struct range_map allocations;
static struct range_map blocks;
static uint32_t last_id;
static uint64_t epoch;

void memory_add(struct range range, enum memory_kind kind, struct place place)
{
    struct allocation *allocation = range.size ? malloc(sizeof *allocation) : NULL;

    if (!allocation)
        return;
    *allocation =
        (struct allocation){.range = range, .place = place, .kind = kind, .id = ++last_id};
    if (range_map_find(&allocations, range.base, range.size)) {
        epoch++;
        /* Access may be granted again to part of a range, and the rest stays readable. */
        if (kind == MEMORY_MAPPED)
            memory_begin_release(range);
    }
    range_map_put(&allocations, allocation);
}

struct range memory_allocation_at(uint64_t address)
{
    const struct allocation *allocation = range_map_find(&allocations, address, 1);

    return allocation && allocation->range.base == address ? allocation->range
                                                           : (struct range){address, 0};
}

bool memory_kind_at(uint64_t address, enum memory_kind *kind)
{
    const struct allocation *allocation = range_map_find(&allocations, address, 1);

    if (allocation)
        *kind = allocation->kind;
    return allocation != NULL;
}

/* Keeps what lies outside [begin, end), since an unmap may take one piece of a longer grant. */
static void split_off_ends(struct allocation *allocation, uint64_t begin, uint64_t end)
{
    struct allocation whole = *allocation;
    struct range ends[] = {
        {whole.range.base, begin > whole.range.base ? begin - whole.range.base : 0},
        {end, range_end(whole.range) > end ? range_end(whole.range) - end : 0},
    };

    allocation->range.base += ends[0].size;
    allocation->range.size -= ends[0].size + ends[1].size;
    for (size_t i = 0; i < 2; i++) {
        struct allocation *rest = ends[i].size ? malloc(sizeof *rest) : NULL;

        if (!rest)
            continue;
        *rest = whole;
        rest->range = ends[i];
        range_map_put(&allocations, rest);
    }
}

enum release_stage { RELEASE_ASKED, RELEASE_DONE, RELEASE_REFUSED };

static void release_between(uint64_t begin, uint64_t end, enum release_stage stage)
{
    for (struct allocation *found;
         begin < end && (found = range_map_find(&allocations, begin, end - begin));) {
        if (stage == RELEASE_ASKED)
            split_off_ends(found, begin, end);
        struct range range = found->range;

        /* One that is not leaving is new: another thread got the address in between. */
        if (stage == RELEASE_DONE && found->leaving)
            free(range_map_take(&allocations, range.base, 1));
        else
            found->leaving = stage == RELEASE_ASKED;
        release_between(begin, range.base, stage);
        begin = range_end(range);
    }
}

void memory_begin_release(struct range range)
{
    epoch++;
    release_between(range.base, range_end(range), RELEASE_ASKED);
}

void memory_end_release(struct range range, bool released)
{
    release_between(range.base, range_end(range), released ? RELEASE_DONE : RELEASE_REFUSED);
}

static bool dies_with_context(const void *item, const void *context)
{
    const struct allocation *allocation = item;

    return allocation->kind != MEMORY_MAPPED && allocation->place.context == context;
}

void memory_forget_context(CUcontext context)
{
    epoch++;
    range_map_purge(&allocations, dies_with_context, context);
}

uint64_t memory_epoch(void)
{
    return epoch;
}

static struct allocation *readable_at(struct place place, uint64_t address)
{
    struct allocation *allocation = range_map_find(&allocations, address, 1);

    if (!allocation || allocation->leaving)
        return NULL;
    bool reachable = allocation->kind == MEMORY_MAPPED ? allocation->place.device == place.device
                                                       : allocation->place.context == place.context;
    return reachable ? allocation : NULL;
}

/* How many of `wanted` bytes can be read. Only mapped pieces run on into their neighbours. */
static uint64_t readable_bytes(struct place place, uint64_t address, uint64_t wanted)
{
    uint64_t bytes = 0;

    for (const struct allocation *piece; bytes < wanted &&
                                         (piece = readable_at(place, address + bytes)) &&
                                         (bytes == 0 || piece->kind == MEMORY_MAPPED);) {
        bytes = range_end(piece->range) - address;
        if (piece->kind != MEMORY_MAPPED)
            break;
    }
    return smaller(bytes, wanted);
}

bool memory_readable(struct place place, uint64_t address, uint64_t size)
{
    return readable_bytes(place, address, size) == size;
}

bool memory_add_block(struct range range, bool captured)
{
    struct allocation *allocation = range_map_find(&allocations, range.base, 1);
    struct block *block = allocation && range.size ? malloc(sizeof *block) : NULL;

    if (!block)
        return false;
    *block = (struct block){
        .range = range, .id = ++last_id, .bounds = BOUNDS_BLOCK, .captured = captured};
    allocation->has_blocks = true;
    return range_map_put(&blocks, block);
}

void memory_remove_block(uint64_t address)
{
    free(range_map_take(&blocks, address, 1));
}

void memory_describe_block(uint64_t address, uint64_t size, enum dtype dtype, const uint32_t *shape,
                           unsigned rank)
{
    struct block *block = range_map_find(&blocks, address, 1);

    if (!block || block->range.base != address || size == 0 || size > block->range.size)
        return;
    block->range.size = size;
    block->bounds = BOUNDS_TENSOR;
    block->dtype = dtype;
    block->rank = (uint8_t)rank;
    memcpy(block->shape, shape, rank * sizeof *shape);
}

/* Sets all but the size, and returns the owner's end. */
static uint64_t describe_owner(const struct allocation *allocation, const struct block *block,
                               uint64_t address, struct region *region)
{
    struct range owner = block ? block->range : allocation->range;

    *region = (struct region){
        .address = address,
        .owner = block ? block->id : allocation->id,
        .owner_offset = address - owner.base,
        .bounds = block ? block->bounds : BOUNDS_ALLOCATION,
        .host_visible = allocation->kind == MEMORY_MANAGED || allocation->kind == MEMORY_PINNED,
    };
    if (block) {
        region->dtype = block->dtype;
        region->rank = block->rank;
        region->captured = block->captured;
        memcpy(region->shape, block->shape, sizeof region->shape);
    }
    return range_end(owner);
}

/* The type belongs to the pointer: a cache may be allocated as bytes and used as floats. */
static void retype(struct region *region, enum dtype declared)
{
    if (declared == DTYPE_UNKNOWN || declared == region->dtype)
        return;
    if (region->rank) {
        uint32_t *innermost = &region->shape[region->rank - 1];
        uint64_t row = (uint64_t)*innermost * dtype_size(region->dtype);

        if (row % dtype_size(declared) == 0 && row / dtype_size(declared) <= UINT32_MAX)
            *innermost = (uint32_t)(row / dtype_size(declared));
        else
            region->rank = 0;
    }
    region->dtype = declared;
}

bool memory_resolve_pointer(struct place place, uint64_t address, enum dtype declared,
                            struct region *region)
{
    struct allocation *allocation = readable_at(place, address);
    const struct block *block = allocation ? range_map_find(&blocks, address, 1) : NULL;

    /* Arguments carry stack junk, and much of it points at blocks that were freed. */
    if (!allocation || (!block && allocation->has_blocks))
        return false;
    uint64_t wanted = describe_owner(allocation, block, address, region) - address;

    if (!block) {
        allocation->has_inner_pointers |= region->owner_offset != 0;
        if (wanted > WINDOW_BYTES &&
            (allocation->has_inner_pointers || wanted > settings.digest_bytes)) {
            wanted = WINDOW_BYTES;
            region->bounds = BOUNDS_WINDOW;
        }
    }
    region->size = readable_bytes(place, address, wanted);
    if (region->size < wanted)
        region->bounds = BOUNDS_WINDOW;
    if (declared != DTYPE_UNKNOWN) {
        allocation->typed_address = address;
        allocation->dtype = declared;
    }
    /* A kernel may well move floats as integers of any width. */
    if (dtype_is_float(declared) || !dtype_is_float(region->dtype))
        retype(region, declared);
    return true;
}

void memory_resolve_extent(uint64_t address, uint64_t size, struct region *region)
{
    const struct allocation *allocation = range_map_find(&allocations, address, 1);
    const struct block *block = range_map_find(&blocks, address, 1);

    *region = (struct region){.address = address};
    if (allocation) {
        describe_owner(allocation, block, address, region);
        if (!block && allocation->typed_address == address)
            region->dtype = allocation->dtype;
    }
    region->size = size;
    region->bounds = BOUNDS_CALL;
}
