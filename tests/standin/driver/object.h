/* tests/standin/driver/object.h: the set of live handles, so that a stale or foreign handle is
 * recognised without being read. Needs the API lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum object_kind {
    OBJECT_CONTEXT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_LIBRARY,
    OBJECT_KERNEL,
    OBJECT_PHYSICAL_MEMORY,
    OBJECT_ARRAY,
    OBJECT_POOL,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_GRAPH,
    OBJECT_NODE,
    OBJECT_EXEC,
    OBJECT_CONDITION,
    OBJECT_USER,
};

/* The first member of whatever a handle points at. */
struct object {
    struct object *next_in_bucket;
    enum object_kind kind;
    uint64_t id; /* grows with each object, and is never reused as an address is */
};

uint64_t object_next_id(void);
/* A zeroed object of `size` bytes. */
void *object_create(enum object_kind kind, size_t size) __attribute__((returns_nonnull));
/* Ends the handle's validity and leaves the memory to the caller. */
void object_retire(struct object *object);
void object_destroy(struct object *object);

bool object_is(const void *handle, enum object_kind kind);
/* Whether the handle still names the object that had this id. */
bool object_survives(const void *handle, uint64_t id);
