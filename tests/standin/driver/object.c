#include "object.h"

#include "support.h"

static struct object *first_buckets[1021];
static struct object **buckets = first_buckets;
static size_t bucket_count = COUNT_OF(first_buckets);
static size_t live_objects;

/* The link that points at the handle's object, or the null link that ends its bucket. */
static struct object **link_to(const void *handle)
{
    struct object **link = &buckets[(uintptr_t)handle % bucket_count];

    while (*link && *link != handle)
        link = &(*link)->next_in_bucket;
    return link;
}

static void enter(struct object *object)
{
    object->next_in_bucket = NULL;
    *link_to(object) = object;
}

static void grow(void)
{
    struct object **old = buckets;
    size_t old_count = bucket_count;

    bucket_count = 2 * old_count + 1;
    buckets = allocate(bucket_count * sizeof(struct object *));
    for (size_t i = 0; i < old_count; i++) {
        for (struct object *object = old[i], *next; object; object = next) {
            next = object->next_in_bucket;
            enter(object);
        }
    }
    if (old != first_buckets)
        free(old);
}

uint64_t object_next_id(void)
{
    static uint64_t last_id;

    return ++last_id;
}

void *object_create(enum object_kind kind, size_t size)
{
    struct object *object = allocate(size);

    object->kind = kind;
    object->id = object_next_id();
    if (++live_objects > 2 * bucket_count)
        grow();
    enter(object);
    return object;
}

void object_retire(struct object *object)
{
    struct object **link = link_to(object);

    if (!*link)
        return;
    *link = object->next_in_bucket;
    live_objects--;
}

void object_destroy(struct object *object)
{
    object_retire(object);
    free(object);
}

bool object_is(const void *handle, enum object_kind kind)
{
    const struct object *object = *link_to(handle);

    return object && object->kind == kind;
}

bool object_survives(const void *handle, uint64_t id)
{
    const struct object *object = *link_to(handle);

    return object && object->id == id;
}
