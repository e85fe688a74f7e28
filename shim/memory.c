#include "shim/memory.h"

#include <stdlib.h>
#include <string.h>

#include "shim/reach.h"
#include "shim/settings.h"

/* How far a pointer is followed in an allocation that holds other things too. */
enum { WINDOW_BYTES = 64 << 10 };

const char *const memory_kind_names[] = {"device", "pool",       "mapped", "managed",
                                         "pinned", "registered", "global"};

struct allocation {
    struct memory memory;
    uint64_t withheld_devices;
    uint32_t id;
    int further_opens;
    bool leaving;
    bool has_blocks;
    bool has_inner_pointers;
    bool is_graph_pool;
    bool needed;
    bool needed_by_host;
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
    bool needed;
};

/* The host's view of an allocation. One whose allocation has gone is found out when it is used. */
struct host_alias {
    struct range range;
    uint64_t device_address;
};

static struct range_map allocations;
static struct range_map host_aliases;
static struct range_map blocks;
static uint32_t last_id;
static uint64_t epoch;
static uint64_t watched_address;
static bool mappings_needed; /* a range stays so when it is mapped again */

static uint32_t new_id(struct range range)
{
    if (++last_id == settings.watch)
        watched_address = range.base;
    return last_id;
}

struct memory memory_of_kind(struct range range, enum memory_kind kind, struct place place)
{
    struct memory memory = {
        .range = range,
        .kind = kind,
        .owner = kind == MEMORY_MAPPED ? NULL : place.context,
        .readers = READ_BY_DEVICES,
        .devices = device_bit(place.device),
    };

    if (kind == MEMORY_DEVICE)
        memory.readers = READ_BY_PEERS;
    else if (kind == MEMORY_REGISTERED || kind == MEMORY_GLOBAL)
        memory.readers = READ_BY_OWNER;
    else if (kind == MEMORY_PINNED || kind == MEMORY_MANAGED)
        memory.devices = ALL_DEVICES;
    return memory;
}

static bool add_host_alias(const struct memory *memory)
{
    struct host_alias *alias = malloc(sizeof *alias);

    if (alias)
        *alias =
            (struct host_alias){{memory->host_address, memory->range.size}, memory->range.base};
    return alias && range_map_put(&host_aliases, alias);
}

void memory_insert(const struct memory *memory)
{
    struct range range = memory->range;

    if (!range.size || (memory->host_address && !add_host_alias(memory)))
        return;
    struct allocation *allocation = malloc(sizeof *allocation);

    if (!allocation)
        return;
    *allocation = (struct allocation){.memory = *memory, .id = new_id(range)};
    allocation->memory.owner = reach_owner(memory->owner);
    if (range_map_find(&allocations, range.base, range.size)) {
        epoch++;
        /* Part of a range may be mapped again, and the rest stays readable. */
        if (memory->kind == MEMORY_MAPPED)
            memory_begin_release(range);
    }
    range_map_put(&allocations, allocation);
}

void memory_add(struct range range, enum memory_kind kind, struct place place)
{
    struct memory memory = memory_of_kind(range, kind, place);

    memory_insert(&memory);
}

struct range memory_allocation_at(uint64_t address)
{
    const struct host_alias *alias = range_map_find(&host_aliases, address, 1);
    struct memory memory;

    if (alias && memory_find(alias->device_address, &memory) && memory.host_address == address)
        return memory.range;
    if (memory_find(address, &memory) && memory.range.base == address)
        return memory.range;
    return (struct range){address, 0};
}

bool memory_find(uint64_t address, struct memory *found)
{
    const struct allocation *allocation = range_map_find(&allocations, address, 1);

    if (allocation)
        *found = allocation->memory;
    return allocation != NULL;
}

bool memory_find_next(uint64_t address, struct memory_filter filter, struct memory *found)
{
    for (const struct allocation *next; (next = range_map_first(&allocations, address, UINT64_MAX));
         address = range_end(next->memory.range)) {
        if (filter.accepts(&next->memory, filter.key)) {
            *found = next->memory;
            return true;
        }
    }
    return false;
}

/* Keeps what lies outside [begin, end), since a call may take one piece of a longer grant. */
static void split_off_ends(struct allocation *allocation, uint64_t begin, uint64_t end)
{
    struct allocation whole = *allocation;
    struct range range = whole.memory.range;
    struct range ends[] = {
        {range.base, begin > range.base ? begin - range.base : 0},
        {end, range_end(range) > end ? range_end(range) - end : 0},
    };

    allocation->memory.range.base += ends[0].size;
    allocation->memory.range.size -= ends[0].size + ends[1].size;
    for (size_t i = 0; i < 2; i++) {
        struct allocation *rest = ends[i].size ? malloc(sizeof *rest) : NULL;

        if (!rest)
            continue;
        *rest = whole;
        rest->memory.range = ends[i];
        range_map_put(&allocations, rest);
    }
}

/* Takes the lowest piece of `rest` off it, cut to fit if it is of a virtual range. */
static struct allocation *next_piece(struct range *rest)
{
    uint64_t end = range_end(*rest);
    struct allocation *piece = range_map_first(&allocations, rest->base, end);

    if (!piece)
        return NULL;
    if (piece->memory.kind == MEMORY_MAPPED)
        split_off_ends(piece, rest->base, end);
    rest->base = smaller(range_end(piece->memory.range), end);
    rest->size = end - rest->base;
    return piece;
}

void memory_begin_release(struct range range)
{
    epoch++;
    for (struct allocation *piece; (piece = next_piece(&range));)
        piece->leaving = true;
}

void memory_end_release(struct range range, bool released)
{
    for (struct allocation *piece; (piece = next_piece(&range));) {
        /* One that is not leaving is new: another thread got the address in between. */
        if (!released || !piece->leaving) {
            piece->leaving = false;
            continue;
        }
        const struct host_alias *alias =
            range_map_find(&host_aliases, piece->memory.host_address, 1);

        if (alias && alias->device_address == piece->memory.range.base)
            free(range_map_take(&host_aliases, alias->range.base, 1));
        free(range_map_take(&allocations, piece->memory.range.base, 1));
    }
}

static bool dies_with_context(const void *item, const void *context)
{
    const struct allocation *allocation = item;

    return allocation->memory.owner == context;
}

void memory_forget_context(CUcontext context)
{
    epoch++;
    range_map_purge(&allocations, dies_with_context, context);
    reach_forget(context);
}

void memory_begin_revoke(struct range range, uint64_t devices)
{
    epoch++;
    for (struct allocation *piece; (piece = next_piece(&range));)
        piece->withheld_devices |= devices;
}

void memory_end_revoke(struct range range, uint64_t devices, bool revoked)
{
    for (struct allocation *piece; (piece = next_piece(&range));) {
        piece->withheld_devices &= ~devices;
        if (revoked)
            piece->memory.devices &= ~devices;
    }
}

void memory_grant(struct range range, uint64_t devices)
{
    for (struct allocation *piece; (piece = next_piece(&range));)
        piece->memory.devices |= devices;
}

void memory_mark_exported(struct range range, uint64_t share)
{
    for (struct allocation *piece; (piece = next_piece(&range));) {
        piece->memory.shared = true;
        piece->memory.share = share;
    }
}

bool memory_count_open(uint64_t address, int change)
{
    struct allocation *allocation = range_map_find(&allocations, address, 1);

    if (!allocation || !allocation->memory.imported || allocation->leaving ||
        allocation->further_opens + change < 0)
        return false;
    allocation->further_opens += change;
    return true;
}

void memory_note_lost_reach(void)
{
    epoch++;
}

uint64_t memory_epoch(void)
{
    return epoch;
}

/* A launch asks several times about each of its pointers, and the next step asks again. */
static struct allocation *allocation_holding(uint64_t address)
{
    enum { PLACE_BITS = 12 };
    static struct recent {
        struct allocation *allocation;
        uint64_t removals;
    } recents[1 << PLACE_BITS];
    struct recent *recent = &recents[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PLACE_BITS)];

    if (!recent->allocation || recent->removals != allocations.removals ||
        address - recent->allocation->memory.range.base >= recent->allocation->memory.range.size)
        *recent = (struct recent){range_map_find(&allocations, address, 1), allocations.removals};
    return recent->allocation;
}

static struct allocation *readable_at(struct place place, uint64_t address)
{
    struct allocation *allocation = allocation_holding(address);

    if (!allocation || allocation->leaving)
        return NULL;
    struct memory *memory = &allocation->memory;
    bool is_owner = place.context && reach_owner(place.context) == memory->owner;
    bool reachable = is_owner;

    if (memory->readers == READ_BY_DEVICES)
        reachable = memory->devices & ~allocation->withheld_devices & device_bit(place.device);
    else if (memory->readers == READ_BY_PEERS && !is_owner)
        reachable = reach_is_peer(place.context, memory->owner);
    if (!reachable || (!is_owner && reach_is_closing(memory->owner)))
        return NULL;
    memory->read_by_others |= !is_owner;
    return allocation;
}

/* How many of `wanted` bytes can be read. Only mapped pieces run on into their neighbours. */
static uint64_t readable_bytes(struct place place, uint64_t address, uint64_t wanted)
{
    uint64_t bytes = 0;

    for (const struct allocation *piece; bytes < wanted &&
                                         (piece = readable_at(place, address + bytes)) &&
                                         (bytes == 0 || piece->memory.kind == MEMORY_MAPPED);) {
        bytes = range_end(piece->memory.range) - address;
        if (piece->memory.kind != MEMORY_MAPPED)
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
        .range = range, .id = new_id(range), .bounds = BOUNDS_BLOCK, .captured = captured};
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
    struct range owner = block ? block->range : allocation->memory.range;
    enum memory_kind kind = allocation->memory.kind;

    *region = (struct region){
        .address = address,
        .owner = block ? block->id : allocation->id,
        .owner_offset = address - owner.base,
        .bounds = block ? block->bounds : BOUNDS_ALLOCATION,
        .host_visible =
            kind == MEMORY_MANAGED || kind == MEMORY_PINNED || kind == MEMORY_REGISTERED,
        .shared = allocation->memory.shared,
    };
    if (block) {
        region->dtype = block->dtype;
        region->dtype_from = block->dtype ? DTYPE_FROM_ADAPTER : DTYPE_FROM_NOTHING;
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
    region->dtype_from = DTYPE_FROM_NOTHING;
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

bool memory_resolve_tensor(struct place place, struct range extent, enum dtype declared,
                           struct region *region)
{
    if (!memory_resolve_pointer(place, extent.base, declared, region))
        return false;
    /* A map may well declare more than its tensor holds. */
    if (region->bounds == BOUNDS_TENSOR && extent.size >= region->size)
        return true;
    const struct block *block = range_map_find(&blocks, extent.base, 1);
    uint64_t wanted =
        smaller(extent.size, block ? range_end(block->range) - extent.base : UINT64_MAX);

    region->size = readable_bytes(place, extent.base, wanted);
    region->bounds = region->size == extent.size ? BOUNDS_CALL
                     : block                     ? BOUNDS_BLOCK
                                                 : BOUNDS_ALLOCATION;
    return true;
}

bool memory_resolve_watched(struct place place, struct region *region)
{
    const struct allocation *allocation = readable_at(place, watched_address);
    const struct block *block = range_map_find(&blocks, watched_address, 1);

    if (!allocation)
        return false;
    uint64_t end = describe_owner(allocation, block && block->id == settings.watch ? block : NULL,
                                  watched_address, region);

    region->size = readable_bytes(place, watched_address, end - watched_address);
    return region->owner == settings.watch;
}

void memory_resolve_extent(uint64_t address, uint64_t size, struct region *region)
{
    const struct allocation *allocation = range_map_find(&allocations, address, 1);
    const struct block *block = range_map_find(&blocks, address, 1);

    *region = (struct region){.address = address};
    if (allocation) {
        describe_owner(allocation, block, address, region);
        if (!block && allocation->typed_address == address) {
            region->dtype = allocation->dtype;
            region->dtype_from = DTYPE_FROM_EARLIER_KERNEL;
        }
    }
    region->size = size;
    region->bounds = BOUNDS_CALL;
}

void memory_mark_graph_pool(uint64_t address)
{
    struct allocation *allocation = range_map_find(&allocations, address, 1);

    if (allocation)
        allocation->is_graph_pool = true;
}

void memory_need_allocation(uint64_t address)
{
    struct allocation *allocation = range_map_find(&allocations, address, 1);

    if (!allocation)
        return;
    allocation->needed = true;
    mappings_needed |= allocation->memory.kind == MEMORY_MAPPED;
}

static struct block *block_outside_pools(uint64_t address)
{
    struct block *block = range_map_find(&blocks, address, 1);
    const struct allocation *allocation =
        block ? range_map_find(&allocations, block->range.base, 1) : NULL;

    return allocation && !allocation->is_graph_pool ? block : NULL;
}

bool memory_could_need_block(uint64_t address)
{
    const struct block *block = block_outside_pools(address);

    return block && !block->needed;
}

void memory_need_block(uint64_t address)
{
    struct block *block = block_outside_pools(address);

    if (block)
        block->needed = true;
}

uint32_t memory_needed_block(uint64_t address, struct range *range)
{
    const struct block *block = range_map_find(&blocks, address, 1);

    if (!block || !block->needed || !block_outside_pools(address))
        return 0;
    *range = block->range;
    return block->id;
}

bool memory_need_host(uint64_t address)
{
    const struct host_alias *alias = range_map_find(&host_aliases, address, 1);
    struct allocation *allocation =
        alias ? range_map_find(&allocations, alias->device_address, 1) : NULL;

    if (!allocation || allocation->memory.host_address != alias->range.base)
        allocation = range_map_find(&allocations, address, 1);
    if (allocation)
        allocation->needed_by_host = true;
    return allocation != NULL;
}

struct needed_memory memory_needed(struct range range)
{
    const struct allocation *allocation =
        range_map_first(&allocations, range.base, range_end(range));

    /* One that is not leaving is new: another thread got the address in between. */
    if (!allocation || !allocation->leaving || allocation->memory.source_unknown)
        return (struct needed_memory){0};
    const struct memory *memory = &allocation->memory;
    bool is_mapping = memory->kind == MEMORY_MAPPED;

    return (struct needed_memory){
        .kind = memory->kind,
        .is_variable = memory->source && memory->kind != MEMORY_POOL,
        .by_pointer = is_mapping ? mappings_needed : allocation->needed,
        .host = {memory->host_address ? memory->host_address : range.base,
                 allocation->needed_by_host && !is_mapping ? range.size : 0},
        .newest_owner = last_id,
    };
}
