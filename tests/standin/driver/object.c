#include "object.h"

#include "support.h"

static struct object *buckets[65521];

/* The link that points at the handle's object, or the null link that ends its bucket. */
static struct object **link_to(const void *handle)
{
    struct object **link = &buckets[(uintptr_t)handle % COUNT_OF(buckets)];

    while (*link && *link != handle)
        link = &(*link)->next_in_bucket;
    return link;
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
    *link_to(object) = object;
    return object;
}

void object_retire(struct object *object)
{
    struct object **link = link_to(object);

    if (*link)
        *link = object->next_in_bucket;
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
