#include "arena.h"

#include "support.h"

#include <pthread.h>
#include <sys/mman.h>

#define LARGEST_ARENA (4096 * GIB)
#define SMALLEST_ARENA (32 * GIB) /* valgrind gives no more */
#define GUARD_BYTES 256

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t arena_start;
static uint64_t arena_end;
static ARRAY(struct claim) claims; /* by address */

static void reserve_arena(void)
{
    for (uint64_t size = LARGEST_ARENA; size >= SMALLEST_ARENA; size /= 2) {
        void *start =
            mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        if (start != MAP_FAILED) {
            /* An aligned start gives every run the same layout. */
            arena_start = round_up((uintptr_t)start, GIB);
            arena_end = (uintptr_t)start + size;
            return;
        }
    }
    stop("cannot reserve addresses for device memory; raise ulimit -v");
}

uint64_t arena_claim(uint64_t size, uint64_t alignment, bool is_reservation)
{
    size_t index = 0;

    if (size > LARGEST_ARENA || alignment > LARGEST_ARENA)
        return 0;
    pthread_mutex_lock(&lock);
    if (!arena_end)
        reserve_arena();

    uint64_t base = round_up(arena_start + GUARD_BYTES, alignment);
    for (; index < claims.count && base + size + GUARD_BYTES > claims.items[index].base; index++)
        base =
            round_up(claims.items[index].base + claims.items[index].size + GUARD_BYTES, alignment);

    if (base + size <= arena_end)
        ARRAY_INSERT(claims, index, ((struct claim){base, size, is_reservation}));
    else
        base = 0;
    pthread_mutex_unlock(&lock);
    return base;
}

static size_t index_of(uint64_t address)
{
    size_t index = 0;

    while (index < claims.count && address - claims.items[index].base >= claims.items[index].size)
        index++;
    return index;
}

void arena_release(uint64_t base)
{
    pthread_mutex_lock(&lock);
    size_t index = index_of(base);
    if (index < claims.count)
        ARRAY_REMOVE(claims, index);
    pthread_mutex_unlock(&lock);
}

bool arena_find(uint64_t address, struct claim *out)
{
    pthread_mutex_lock(&lock);
    size_t index = index_of(address);
    bool found = index < claims.count;
    if (found)
        *out = claims.items[index];
    pthread_mutex_unlock(&lock);
    return found;
}

bool arena_contains(uint64_t address)
{
    pthread_mutex_lock(&lock);
    bool inside = address >= arena_start && address < arena_end;
    pthread_mutex_unlock(&lock);
    return inside;
}
