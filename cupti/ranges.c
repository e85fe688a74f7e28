#include "cupti/ranges.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 1000, STARTED_RANGES = 1 << 14 };

/* A range may end on any thread, which clears its id here. A newer one may take its place. */
static _Atomic uint64_t started[STARTED_RANGES];
static _Thread_local struct open_ranges *own __attribute__((tls_model("initial-exec")));
static pthread_key_t cleanup;
static bool has_cleanup;
static const char module_domain;

static void remove_range(struct open_ranges *ranges, uint32_t index)
{
    free(ranges->items[index].name);
    memmove(&ranges->items[index], &ranges->items[index + 1],
            (--ranges->count - index) * sizeof *ranges->items);
}

static void forget_thread(void *ranges)
{
    while (own->count)
        remove_range(own, own->count - 1);
    own = NULL;
    free(ranges);
}

static void create_cleanup(void)
{
    has_cleanup = pthread_key_create(&cleanup, forget_thread) == 0;
}

struct open_ranges *ranges_of_thread(void)
{
    for (uint32_t i = own ? own->count : 0; i-- > 0;)
        if (own->items[i].id && started[own->items[i].id % STARTED_RANGES] != own->items[i].id)
            remove_range(own, i);
    return own;
}

static bool open_range(const void *domain, const char *name, uint64_t id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;

    if (!ranges_of_thread()) {
        own = calloc(1, sizeof *own);
        pthread_once(&once, create_cleanup);
        if (has_cleanup)
            pthread_setspecific(cleanup, own);
    }
    bool has_room = own && own->count < MAX_OPEN_RANGES && !own->unlisted;
    char *copy = has_room ? strndup(name ? name : "", LONGEST_NAME) : NULL;

    if (copy)
        own->items[own->count++] = (struct open_range){
            .name = copy,
            .domain = domain,
            .id = id,
            .serial = ++own->opened,
            .is_module = domain == &module_domain,
        };
    errno = saved_errno;
    return copy != NULL;
}

void ranges_push(const void *domain, const char *name)
{
    if (!open_range(domain, name, 0) && own)
        own->unlisted++;
}

void ranges_pop(const void *domain)
{
    if (own && own->unlisted) {
        own->unlisted--;
        return;
    }
    for (uint32_t i = own ? own->count : 0; i-- > 0;)
        if (!own->items[i].id && own->items[i].domain == domain) {
            remove_range(own, i);
            return;
        }
}

void ranges_enter_module(const char *path)
{
    ranges_push(&module_domain, path);
}

void ranges_leave_module(void)
{
    ranges_pop(&module_domain);
}

/* A server may start one for each request in flight, and pushes must still find room. */
static void drop_oldest_started(void)
{
    uint32_t count = 0;

    for (uint32_t i = ranges_of_thread() ? own->count : 0; i-- > 0;)
        if (own->items[i].id && ++count == MAX_OPEN_RANGES / 2)
            remove_range(own, i);
}

uint64_t ranges_start(const char *name)
{
    static _Atomic uint64_t last_id;
    uint64_t id = ++last_id;

    started[id % STARTED_RANGES] = id;
    drop_oldest_started();
    open_range(NULL, name, id);
    return id;
}

void ranges_end(uint64_t id)
{
    atomic_compare_exchange_strong(&started[id % STARTED_RANGES], &(uint64_t){id}, 0);
}
