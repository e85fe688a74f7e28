#include "cupti/lineage.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* A node's records arrive after it is destroyed, so this many dead ones are remembered. */
enum { DEAD_NODES_KEPT = 1 << 18 };

struct clone {
    uint64_t id;
    uint64_t origin;
    uint64_t latest_clone;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *clones;
static uint64_t dead_nodes[DEAD_NODES_KEPT];
static uint64_t deaths;

static int by_id(const void *a, const void *b)
{
    uint64_t left = ((const struct clone *)a)->id;
    uint64_t right = ((const struct clone *)b)->id;

    return (left > right) - (left < right);
}

static struct clone *find(uint64_t id)
{
    struct clone **found = tfind(&(struct clone){.id = id}, &clones, by_id);

    return found ? *found : NULL;
}

static void forget(uint64_t id)
{
    struct clone *clone = find(id);

    if (clone)
        tdelete(clone, &clones, by_id);
    free(clone);
}

void lineage_note_clone(uint64_t clone, uint64_t original)
{
    struct clone *added = clone != original ? malloc(sizeof *added) : NULL;

    if (!added)
        return;
    pthread_mutex_lock(&lock);
    forget(clone);
    struct clone *parent = find(original);

    *added = (struct clone){clone, parent ? parent->origin : original, 0};
    if (parent)
        parent->latest_clone = clone;
    if (!tsearch(added, &clones, by_id))
        free(added);
    pthread_mutex_unlock(&lock); // NOLINT(clang-analyzer-unix.Malloc): the tree holds it.
}

void lineage_note_end(uint64_t node)
{
    pthread_mutex_lock(&lock);
    if (find(node)) {
        uint64_t *slot = &dead_nodes[deaths++ % DEAD_NODES_KEPT];

        forget(*slot);
        *slot = node;
    }
    pthread_mutex_unlock(&lock);
}

void lineage_begin_at(uint64_t node)
{
    pthread_mutex_lock(&lock);
    struct clone *clone = find(node);
    struct clone *latest = clone ? find(clone->latest_clone) : NULL;

    if (latest && latest->origin == clone->origin)
        latest->origin = node;
    if (clone)
        clone->origin = node;
    pthread_mutex_unlock(&lock);
}

uint64_t lineage_origin(uint64_t node)
{
    pthread_mutex_lock(&lock);
    const struct clone *clone = find(node);
    uint64_t origin = clone ? clone->origin : node;

    pthread_mutex_unlock(&lock);
    return origin;
}
