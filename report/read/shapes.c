#include "report/read/shapes.h"

struct region region_as(const struct region *region, enum dtype dtype)
{
    struct region viewed = *region;

    viewed.dtype = dtype;
    if (!region->rank || region->dtype == dtype)
        return viewed;
    uint64_t row = (uint64_t)region->shape[region->rank - 1] * dtype_size(region->dtype);

    if (row % dtype_size(dtype) == 0 && row / dtype_size(dtype) <= UINT32_MAX)
        viewed.shape[region->rank - 1] = (uint32_t)(row / dtype_size(dtype));
    else
        viewed.rank = 0;
    return viewed;
}

/* A copy may run on past the tensor that it starts in. */
static bool lies_in_shape(const struct region *region)
{
    uint32_t width = dtype_size(region->dtype);
    uint64_t elements = shape_elements(region);

    return region->rank && elements != UINT64_MAX && region->owner_offset % width == 0 &&
           (region->owner_offset + region->size) / width <= elements;
}

struct axes region_shape(const struct region *region)
{
    uint32_t width = dtype_size(region->dtype);
    uint64_t first = region->owner_offset / width;
    uint64_t count = region->size / width;

    if (!lies_in_shape(region))
        return (struct axes){{count}, 1};
    unsigned outer = 0;
    uint64_t inner = shape_elements(region) / region->shape[0];

    while (first % inner != 0 || count % inner != 0)
        inner /= region->shape[++outer];
    struct axes shape = {{count / inner}, region->rank - outer};

    for (unsigned axis = 1; axis < shape.rank; axis++)
        shape.along[axis] = region->shape[outer + axis];
    return shape;
}

struct axes owner_shape(const struct region *region)
{
    struct axes shape = {.rank = lies_in_shape(region) ? region->rank : 0};

    for (unsigned axis = 0; axis < shape.rank; axis++)
        shape.along[axis] = region->shape[axis];
    return shape;
}

struct axes owner_position(const struct region *region, uint64_t offset)
{
    struct axes position = {.rank =
                                lies_in_shape(region) && offset < region->size ? region->rank : 0};
    uint64_t index = (region->owner_offset + offset) / dtype_size(region->dtype);

    for (unsigned axis = position.rank; axis-- > 0; index /= region->shape[axis])
        position.along[axis] = index % region->shape[axis];
    return position;
}
