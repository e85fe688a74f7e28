/* report/cause/sizes.c: whether the victim works on more or less in the graph than eagerly. */
#include "report/cause/scene.h"
#include "report/read/flow.h"

/* The last bytes of a write can equal the old ones by chance. */
enum { CHANCE_BYTES = 8, CHANCE_SHARE = 32 };

static void note_gap(struct scene *scene, struct size_gap gap)
{
    struct size_gap *slot = gap.eager > gap.replay ? &scene->shortfall : &scene->padding;

    if (gap.eager != gap.replay && !slot->subject)
        *slot = gap;
}

static void compare_tensors(struct scene *scene, uint32_t index)
{
    const struct pair *pair = &scene->pair;
    const struct region *eager = op_region(pair->eager, index);
    const struct region *replay = op_region(pair->replay, (uint32_t)pair->counterpart[index]);
    uint32_t width = dtype_size(eager->dtype);

    if (eager->bounds == replay->bounds &&
        (eager->bounds == BOUNDS_CALL ||
         (region_is_whole_tensor(eager) && region_is_whole_tensor(replay))))
        note_gap(scene, (struct size_gap){eager == scene->finding->region ? "its output has"
                                                                          : "an input has",
                                          width > 1 ? "elements" : "bytes", eager->size / width,
                                          replay->size / width});
}

static uint64_t threads_of(const struct op *op)
{
    uint64_t threads = 1;

    for (int axis = 0; axis < 3; axis++)
        threads *= (uint64_t)op->site->op.grid[axis] * op->site->op.block[axis];
    return threads;
}

/* How much of a region its last writer filled from the pointer on; 0 if that is not known. */
static uint64_t filled_bytes(const struct run *run, const struct op *reader,
                             const struct region *region)
{
    uint32_t index = reader->seen[region_index(reader, region)].writer;
    const struct op *writer = index == NO_OP ? NULL : &run->ops[index];

    for (uint32_t r = 0; writer && r < region_count(writer); r++)
        if (op_region(writer, r)->address == region->address && has_bit(writer->site->writes, r))
            return writer->seen[r].written.begin < CHANCE_BYTES
                       ? (writer->seen[r].written.end + CHANCE_BYTES - 1) / CHANCE_BYTES *
                             CHANCE_BYTES
                       : 0;
    return 0;
}

/* With no shapes, rows that an input lacks show in how far it was filled: in the replay run, or in
 * the eager run's other steps. */
static void compare_fillings(struct scene *scene, uint32_t index)
{
    struct runs runs = scene->runs;
    const struct pair *pair = &scene->pair;
    const struct region *replay = op_region(pair->replay, (uint32_t)pair->counterpart[index]);
    uint64_t filled = filled_bytes(runs.eager, pair->eager, op_region(pair->eager, index));
    uint64_t most = filled_bytes(runs.replay, pair->replay, replay);

    for (uint32_t i = 0; i < scene->earlier_count; i++) {
        const struct region *other = eager_region_for(runs, scene->earlier[i], replay);

        if (other)
            most = larger(most,
                          filled_bytes(runs.eager, eager_partner(runs, scene->earlier[i]), other));
    }
    if (filled && most >= filled + larger(CHANCE_BYTES, filled / CHANCE_SHARE))
        note_gap(scene, (struct size_gap){"an input has", "bytes", filled, most});
}

void sizes_gather(struct scene *scene)
{
    const struct pair *pair = &scene->pair;

    if (!in_graph(pair->replay))
        return;
    for (uint32_t r = 0; r < region_count(pair->eager); r++)
        if (pair->counterpart[r] != NO_REGION && pair_is_steady(pair, r))
            compare_tensors(scene, r);
    if (pair->same_kernel && op_kind(pair->eager) == OP_KERNEL && !scene->padding.subject &&
        !scene->shortfall.subject)
        note_gap(scene, (struct size_gap){"it has", "threads", threads_of(pair->eager),
                                          threads_of(pair->replay)});
    for (uint32_t r = 0; !scene->shortfall.subject && r < region_count(pair->eager); r++)
        if (pair->counterpart[r] != NO_REGION && pair_is_steady(pair, r) &&
            !has_bit(pair->eager->site->writes, r))
            compare_fillings(scene, r);
}
