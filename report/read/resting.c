#include "report/read/resting.h"

#include "report/read/index_map.h"

static uint64_t key_of(const struct op *op, uint32_t index)
{
    const struct region *region = op_region(op, index);

    return position_key(position_key(region->address) + region->owner) + op->site->op.kernel;
}

static uint64_t content_in(const struct op *earlier, const struct region *region)
{
    for (uint32_t r = 0; r < region_count(earlier); r++) {
        const struct region *own = op_region(earlier, r);

        if (own->address == region->address && own->size == region->size &&
            own->owner == region->owner)
            return blob_after(&earlier->seen[r]);
    }
    return 0;
}

bool has_resting_input(const struct op *op)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        if (op->seen[r].rests)
            return true;
    return false;
}

void resting_recall(struct run *run)
{
    /* Only for what rests at some time: 1, or 2 more than the index of its last sighting. */
    struct index_map last_seen = {0};

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
        for (uint32_t r = 0; r < region_count(op); r++)
            if (op->seen[r].rests)
                *index_map_at(&last_seen, key_of(op, r)) = 1;
    for (uint32_t i = 0; last_seen.used && i < run->op_count; i++) {
        struct op *op = &run->ops[i];

        for (uint32_t r = 0; r < region_count(op); r++) {
            struct sighting *seen = &op->seen[r];
            uint32_t last = index_map_get(&last_seen, key_of(op, r));

            if (last && seen->before)
                *index_map_at(&last_seen, key_of(op, r)) = i + 2;
            else if (last > 1 && seen->rests && (seen->writer == NO_OP || seen->writer < last - 2))
                seen->before = content_in(&run->ops[last - 2], op_region(op, r));
        }
    }
    index_map_free(&last_seen);
}
