#include "region.h"

#include "arena.h"
#include "context.h"
#include "settings.h"
#include "support.h"

#include <pthread.h>

#define SMALL_ALIGNMENT 512
#define LARGE_ALIGNMENT (2 * MIB)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct region *) regions; /* by address */

/* The index of the first region that ends after `address`. */
static size_t first_ending_after(uint64_t address)
{
    size_t low = 0;
    size_t high = regions.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (regions.items[middle]->base + regions.items[middle]->size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct region *find_locked(uint64_t address)
{
    size_t index = first_ending_after(address);

    return index < regions.count && regions.items[index]->base <= address ? regions.items[index]
                                                                          : NULL;
}

struct region *region_insert(const struct region *prototype)
{
    static uint64_t last_id;
    struct region *region = memcpy(allocate(sizeof(*region)), prototype, sizeof(*region));

    pthread_mutex_lock(&lock);
    region->id = ++last_id;
    ARRAY_INSERT(regions, first_ending_after(region->base), region);
    pthread_mutex_unlock(&lock);
    return region;
}

struct region *region_allocate(struct region prototype)
{
    bool on_device = prototype.kind != REGION_PINNED && prototype.kind != REGION_MANAGED;
    uint64_t alignment = prototype.size >= LARGE_ALIGNMENT ? LARGE_ALIGNMENT : SMALL_ALIGNMENT;

    if (!prototype.backing)
        prototype.backing =
            backing_create(prototype.size, on_device ? prototype.device : NO_DEVICE);
    if (!prototype.backing)
        return NULL;
    prototype.host = prototype.backing->bytes;
    prototype.base =
        on_device ? arena_claim(prototype.size, alignment, false) : (uintptr_t)prototype.host;
    if (!prototype.base) {
        backing_release(prototype.backing);
        return NULL;
    }
    return region_insert(&prototype);
}

void region_destroy(struct region *region)
{
    pthread_mutex_lock(&lock);
    size_t index = first_ending_after(region->base);
    ARRAY_REMOVE(regions, index);
    pthread_mutex_unlock(&lock);

    /* A mapping's addresses belong to its reservation. */
    if (region->kind != REGION_MAPPING)
        arena_release(region->base);
    if (region->backing)
        backing_release(region->backing);
    free(region);
}

struct region *regions_visit(bool (*visit)(struct region *region, const void *data),
                             const void *data)
{
    struct region *found = NULL;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < regions.count && !found; i++)
        if (visit(regions.items[i], data))
            found = regions.items[i];
    pthread_mutex_unlock(&lock);
    return found;
}

static bool is_owned_by(struct region *region, const void *owner)
{
    return region->context == owner || region->image == owner;
}

void regions_destroy_owned_by(const void *context_or_image)
{
    for (struct region *region; (region = regions_visit(is_owned_by, context_or_image));)
        region_destroy(region);
}

struct region *region_find(uint64_t address)
{
    pthread_mutex_lock(&lock);
    struct region *region = find_locked(address);
    pthread_mutex_unlock(&lock);
    return region;
}

bool regions_overlap(uint64_t base, uint64_t size)
{
    pthread_mutex_lock(&lock);
    size_t index = first_ending_after(base);
    bool overlap = index < regions.count && regions.items[index]->base < base + size;
    pthread_mutex_unlock(&lock);
    return overlap;
}

bool regions_cover(uint64_t base, uint64_t size)
{
    for (;;) {
        const struct region *region = region_find(base);

        if (!region || region->kind == REGION_ARRAY ||
            (region->kind == REGION_MAPPING && !region->accessible))
            return false;

        uint64_t available = region->base + region->size - base;
        if (size <= available)
            return true;
        if (region->kind != REGION_MAPPING)
            return false;
        base += available;
        size -= available;
    }
}

bool region_is_host_memory(const struct region *region)
{
    return region->kind == REGION_PINNED || region->kind == REGION_REGISTERED ||
           region->kind == REGION_ALIAS;
}

bool region_is_host_only(const struct region *region)
{
    return region->twin && region->kind != REGION_ALIAS;
}

bool region_is_open_to(const struct region *region, CUcontext context)
{
    switch (region->kind) {
    case REGION_DEVICE:
    case REGION_VARIABLE:
        return !region->context || context_reaches(context, region->context);
    case REGION_ARRAY:
        return false;
    case REGION_IMPORTED:
        return region->context == context;
    case REGION_POOL:
    case REGION_MAPPING:
        return region->devices >> context->device & 1;
    default:
        return true;
    }
}

static bool kernel_reaches(const struct accessor *kernel, const struct region *region)
{
    uint64_t attachment = region->attachment;

    if (attachment != ATTACHED_GLOBALLY && !settings()->concurrent_managed_access)
        return kernel->stream_id ? attachment == kernel->stream_id : attachment != ATTACHED_TO_HOST;
    return !region_is_host_only(region) && region_is_open_to(region, kernel->context);
}

static bool find_span(const struct accessor *kernel, uint64_t address, struct ptx_span *out)
{
    pthread_mutex_lock(&lock);
    const struct region *region = find_locked(address);
    bool found = region && region->accessible && (!kernel || kernel_reaches(kernel, region));
    if (found)
        *out = (struct ptx_span){.base = region->base, .size = region->size, .host = region->host};
    pthread_mutex_unlock(&lock);
    return found;
}

bool region_span_for_copy(uint64_t address, struct ptx_span *out)
{
    return find_span(NULL, address, out);
}

bool region_span_for_kernel(struct accessor accessor, uint64_t address, struct ptx_span *out)
{
    return find_span(&accessor, address, out);
}
