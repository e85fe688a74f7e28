#include "report/cause/scene.h"

#include "report/read/flow.h"
#include "report/read/graphs.h"

const struct op *relaunch_of(const struct run *run, const struct op *node, int direction)
{
    if (!in_graph(node))
        return NULL;
    for (uint32_t i = (uint32_t)(node - run->ops) + direction; i < run->op_count; i += direction)
        if (in_graph(&run->ops[i]) && node_key(run, run->ops[i].site) == node_key(run, node->site))
            return &run->ops[i];
    return NULL;
}

const struct region *eager_region_for(struct runs runs, const struct op *op,
                                      const struct region *region)
{
    struct pair pair;

    if (op->partner == NO_OP)
        return NULL;
    pair_open(runs, op->partner, &pair);
    for (uint32_t e = 0; pair.replay == op && e < region_count(pair.eager); e++)
        if (pair.counterpart[e] != NO_REGION &&
            op_region(op, (uint32_t)pair.counterpart[e])->args[0] == region->args[0] &&
            (op_kind(op) == OP_KERNEL ||
             op_region(op, (uint32_t)pair.counterpart[e])->access == region->access))
            return op_region(pair.eager, e);
    return NULL;
}

uint32_t count_alike(const struct run *run, struct stretch stretch, const struct run *like_run,
                     const struct op *like)
{
    uint32_t count = 0;

    for (uint32_t i = stretch.begin; i < stretch.end; i++)
        count += op_kind(&run->ops[i]) == op_kind(like) &&
                 strcmp(op_name(run, &run->ops[i]), op_name(like_run, like)) == 0;
    return count;
}

bool reads_other_memory(const struct access_to *write)
{
    const struct op *op = write->op;

    for (uint32_t r = 0; r < region_count(op); r++)
        if (op_region(op, r) != write->region && has_bit(op->site->steady, r) &&
            !has_bit(op->site->writes, r) && !is_added_by_watch(op, r))
            return true;
    return false;
}

const struct region *unseen_write_to(const struct op *kernel, const struct op *reader,
                                     uint32_t region)
{
    if (op_kind(kernel) != OP_KERNEL || reader->seen[region].before ||
        !has_bit(reader->site->steady, region))
        return NULL;
    for (uint32_t r = 0; r < region_count(kernel); r++)
        if (has_bit(kernel->site->steady, r) && op_region(kernel, r)->access != ACCESS_READ &&
            !kernel->seen[r].before &&
            op_region(kernel, r)->owner == op_region(reader, region)->owner)
            return op_region(kernel, r);
    return NULL;
}

bool owner_is_buffer(const struct run *run, const struct region *region)
{
    if (region->rank || region->bounds == BOUNDS_TENSOR || region->bounds == BOUNDS_BLOCK)
        return true;
    for (uint32_t i = 0; i < run->site_count; i++) {
        const struct site *site = run->sites[i];

        for (uint32_t r = 0; site->op.kind == OP_KERNEL && r < site->op.region_count; r++)
            if (site->op.regions[r].owner == region->owner && site->op.regions[r].owner_offset &&
                !has_own_bounds(&site->op.regions[r]) && has_bit(site->steady, r))
                return false;
    }
    return true;
}

bool writes_at_frozen_offset(const struct scene *scene, const struct lead *lead)
{
    if (!was_overwritten(lead) || !in_graph(lead->write.op) ||
        lead->write.op->site != lead->twin.op->site ||
        !owner_is_buffer(scene->runs.replay, lead->read.region))
        return false;
    const struct region *meant = eager_region_for(scene->runs, lead->write.op, lead->write.region);
    const struct region *read = lead->eager_read.region;

    return meant && meant->owner == read->owner &&
           meant->address != lead->eager_write.region->address &&
           meant->address - read->address < smaller(read->size, lead->read.region->size);
}

static uint32_t find_relaunches(const struct scene *scene, int direction, const struct op **found)
{
    const struct op *node = scene->pair.replay;
    uint32_t count = 0;

    while (count < MOST_RELAUNCHES && (node = relaunch_of(scene->runs.replay, node, direction)))
        if (node->partner != NO_OP)
            found[count++] = node;
    return count;
}

struct stretch partners_span(const struct run *run, const struct launch *launch)
{
    struct stretch span = {NO_OP, 0};

    for (uint32_t i = launch->ops.begin; i < launch->ops.end; i++)
        if (run->ops[i].partner != NO_OP)
            span = (struct stretch){(uint32_t)smaller(span.begin, run->ops[i].partner),
                                    (uint32_t)larger(span.end, run->ops[i].partner + 1)};
    return span.end ? span : (struct stretch){0};
}

static void find_launch(struct scene *scene)
{
    const struct run *run = scene->runs.replay;

    for (uint32_t i = scene->pair.replay->launch + 1; i-- > 0 && !scene->launch;)
        if (run->launches[i].graph)
            scene->launch = &run->launches[i];
    if (scene->launch)
        scene->eager_span = partners_span(run, scene->launch);
}

void scene_open(const struct verdict *verdict, const struct reading *readings,
                const struct finding *finding, const struct difference *root, struct scene *scene)
{
    *scene = (struct scene){.runs = verdict->runs, .finding = finding, .readings = readings};
    pair_open(scene->runs, root->op, &scene->pair);
    find_launch(scene);
    scene->earlier_count = find_relaunches(scene, -1, scene->earlier);
    scene->later_count = find_relaunches(scene, 1, scene->later);
    leads_gather(scene, root);
    sizes_gather(scene);
    scalars_gather(scene);
}
