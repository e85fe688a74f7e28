/* report/read/shapes.h: a region as an array, and an element's place in its tensor. */
#pragma once

#include "report/records.h"

struct axes {
    uint64_t along[MAX_RANK];
    unsigned rank;
};

/* The region read as another type. Its innermost axis takes up a change of width. */
struct region region_as(const struct region *region, enum dtype dtype);

/* The shape of the region's own bytes: its tensor's, that of the whole rows which it holds of it,
 * or else one axis. */
struct axes region_shape(const struct region *region);

/* The shape of the tensor that holds the region. It has no axis if that is not known. */
struct axes owner_shape(const struct region *region);

/* Where in that tensor the element lies that is `offset` bytes into the region. It has no axis if
 * that is not known. */
struct axes owner_position(const struct region *region, uint64_t offset);
