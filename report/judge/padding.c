#include "report/judge/padding.h"

static bool padded_inside(const struct region *eager, const struct region *replay)
{
    return eager->rank == replay->rank && eager->rank > 1 && eager->dtype == replay->dtype &&
           memcmp(eager->shape + 1, replay->shape + 1, (eager->rank - 1) * sizeof *eager->shape) !=
               0 &&
           region_is_whole_tensor(eager) && region_is_whole_tensor(replay) &&
           eager->size != replay->size;
}

static bool can_group(const struct region *eager, const struct region *replay,
                      struct grouping grouping)
{
    return grouping.rows && region_is_whole_tensor(eager) && region_is_whole_tensor(replay) &&
           eager->size / eager->shape[0] == replay->size / replay->shape[0] &&
           eager->shape[0] % grouping.rows == 0 && replay->shape[0] % grouping.padded_rows == 0 &&
           eager->shape[0] / grouping.rows <= replay->shape[0] / grouping.padded_rows;
}

bool replay_offset_of(const struct run *eager_run, const struct region *eager,
                      const struct region *replay, uint64_t offset, uint64_t *replay_offset)
{
    struct grouping grouping = eager_run->owner_groupings[eager->owner];

    *replay_offset = offset;
    if (can_group(eager, replay, grouping)) {
        uint64_t row = eager->size / eager->shape[0];

        *replay_offset +=
            offset / (grouping.rows * row) * (grouping.padded_rows - grouping.rows) * row;
    }
    if (!padded_inside(eager, replay))
        return *replay_offset < replay->size;

    uint64_t stride = dtype_size(eager->dtype);
    uint64_t index = offset / stride;

    *replay_offset = offset % stride;
    for (unsigned axis = eager->rank; axis-- > 0;) {
        uint64_t position = index % eager->shape[axis];

        if (position >= replay->shape[axis])
            return false;
        *replay_offset += position * stride;
        stride *= replay->shape[axis];
        index /= eager->shape[axis];
    }
    return true;
}

static struct grouping grouping_of(const struct pair *pair, uint32_t index)
{
    const struct region *eager = op_region(pair->eager, index);
    const struct region *replay = op_region(pair->replay, pair->counterpart[index]);

    for (unsigned axis = 1; eager->rank == replay->rank && axis < eager->rank; axis++)
        if (eager->shape[axis] < replay->shape[axis])
            return (struct grouping){eager->shape[axis], replay->shape[axis]};
    return pair->runs.eager->owner_groupings[eager->owner];
}

struct grouping grouping_from_inputs(const struct pair *pair, uint32_t output)
{
    const struct region *eager = op_region(pair->eager, output);
    const struct region *replay = op_region(pair->replay, pair->counterpart[output]);

    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        struct grouping grouping =
            r != output && pair_is_steady(pair, r) ? grouping_of(pair, r) : (struct grouping){0};

        if (can_group(eager, replay, grouping) && eager->shape[0] > grouping.rows)
            return grouping;
    }
    return (struct grouping){0};
}
