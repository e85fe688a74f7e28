/* report/cause/leads.c: follows the elements in which the victim's inputs differ to their last
 * writer in each run, and looks for the eager run's bytes in the replay run. */
#include "report/cause/scene.h"
#include "report/read/flow.h"

enum { COPY_TARGET, COPY_SOURCE, MOST_COPIES = 8 };

static struct access_to access_at(const struct op *op, uint32_t region, uint64_t offset)
{
    return (struct access_to){op, op_region(op, region), op_region(op, region)->address + offset};
}

static uint64_t offset_of(struct access_to access)
{
    return access.address - access.region->address;
}

static bool holds(const struct region *region, uint64_t address)
{
    return address - region->address < region->size;
}

static bool is_copy(const struct op *op)
{
    return op_kind(op) == OP_COPY && region_count(op) > COPY_SOURCE;
}

/* The writer's nearest pointer below the address. */
static struct access_to write_by(const struct op *op, uint64_t address)
{
    struct access_to write = {0};

    for (uint32_t r = 0; op && r < region_count(op); r++) {
        const struct region *region = op_region(op, r);

        if (region->address <= address && region->access != ACCESS_READ &&
            (holds(region, address) || region->bounds == BOUNDS_WINDOW) &&
            (!write.op || region->address > write.region->address))
            write = (struct access_to){op, region, address};
    }
    return write;
}

static struct writer writer_of(const struct run *run, struct access_to read, uint32_t width)
{
    uint32_t region = region_index(read.op, read.region);
    struct writer seen = last_writer(run, read.op, region, offset_of(read), width, false);

    /* In an arena, every kernel with a lower pointer could reach the bytes. */
    return seen.op && !owner_is_buffer(run, read.region)
               ? seen
               : last_writer(run, read.op, region, offset_of(read), width, true);
}

/* A kernel that fills a new tensor with the bytes that its memory held already changes nothing. */
static struct access_to eager_write_for(const struct run *run, struct access_to read,
                                        uint32_t width)
{
    struct access_to write = write_by(writer_of(run, read, width).op, read.address);

    if (!read.region->rank || (write.op && write.region->owner == read.region->owner))
        return write;
    for (const struct op *op = write.op ? write.op + 1 : run->ops; op < read.op; op++) {
        struct access_to first = write_by(op, read.address);

        if (first.op && first.region->owner == read.region->owner)
            return first;
    }
    return write;
}

static bool is_in_step(const struct scene *scene, const struct op *eager)
{
    const struct op *ops = scene->runs.eager->ops;
    struct stretch span = scene->eager_span;

    if (eager < ops + span.begin || !span.end)
        return false;
    for (uint32_t r = 0; eager >= ops + span.end && r < region_count(eager); r++)
        if (has_bit(eager->site->steady, r) && !has_bit(eager->site->writes, r) &&
            eager->seen[r].writer >= span.begin && eager->seen[r].writer != NO_OP)
            return true;
    return eager < ops + span.end;
}

/* Of two equal writes in a step, only one of which the replay run makes, order cannot say which. */
static bool has_unpaired_double(const struct run *run, const struct op *eager)
{
    for (int direction = -1; direction <= 1; direction += 2)
        for (uint32_t i = (uint32_t)(eager - run->ops) + direction;
             i < run->op_count && run->ops[i].step == eager->step; i += direction)
            if (run->ops[i].partner == NO_OP && op_kind(&run->ops[i]) == op_kind(eager) &&
                eager->fingerprint && run->ops[i].fingerprint == eager->fingerprint)
                return true;
    return false;
}

static struct access_to partners_write(const struct scene *scene, struct access_to eager)
{
    uint32_t region = region_index(eager.op, eager.region);
    struct pair pair;
    uint64_t offset;

    pair_open(scene->runs, (uint32_t)(eager.op - scene->runs.eager->ops), &pair);
    if (!pair.replay || pair.counterpart[region] == NO_REGION)
        return (struct access_to){0};
    if (eager.region->bounds == BOUNDS_WINDOW && !holds(eager.region, eager.address))
        offset = offset_of(eager);
    else if (!replay_offset_of(scene->runs.eager, eager.region,
                               op_region(pair.replay, (uint32_t)pair.counterpart[region]),
                               offset_of(eager), &offset))
        return (struct access_to){0};
    return access_at(pair.replay, (uint32_t)pair.counterpart[region], offset);
}

/* Pairing goes by order, so it misses a write that the replay run makes sooner or later. */
static struct access_to same_write_out_of_order(const struct scene *scene, struct access_to eager)
{
    const struct run *run = scene->runs.replay;
    const struct sighting *wanted = &eager.op->seen[region_index(eager.op, eager.region)];
    const struct op *first = scene->earlier_count ? scene->earlier[0] : run->ops;

    for (const struct op *op = run->ops + launch_of(run, scene->pair.replay)->ops.end;
         changed(wanted) && op-- > first;)
        for (uint32_t r = 0; op->partner == NO_OP && r < region_count(op); r++)
            if (changed(&op->seen[r]) && op->seen[r].hash == wanted->hash && !op->warm_up &&
                !op->beside_capture && op_region(op, r)->size == eager.region->size &&
                same_operation(scene->runs, eager.op, op))
                return access_at(op, r, offset_of(eager));
    return (struct access_to){0};
}

static struct access_to find_twin(const struct scene *scene, const struct lead *lead)
{
    struct access_to twin = lead->partner;

    if (!twin.op)
        return same_write_out_of_order(scene, lead->eager_write);
    bool in_place = !twin.op->warm_up && twin.address == lead->read.address;
    bool agrees = scene->readings[twin.op - scene->runs.replay->ops].agreement != DIFFERENT;

    if (in_place || (agrees && in_graph(twin.op)))
        return twin;
    if (!agrees || (twin.op->warm_up && lead->in_step) ||
        (twin.address != lead->read.address &&
         has_unpaired_double(scene->runs.eager, lead->eager_write.op)))
        return same_write_out_of_order(scene, lead->eager_write);
    return twin;
}

/* A copy that only the replay run makes, anew for this launch, merely hands on what it finds. */
static void look_through_copies(const struct scene *scene, struct lead *lead, uint32_t width)
{
    const struct run *run = scene->runs.replay;

    for (int left = MOST_COPIES; left > 0; left--) {
        lead->writer = writer_of(run, lead->read, width);
        lead->write = write_by(lead->writer.op, lead->read.address);
        const struct op *copy = lead->write.op;

        if (!copy || !is_copy(copy) || copy->partner != NO_OP || copy->warm_up ||
            copy < lead->twin.op || (scene->earlier_count && copy < scene->earlier[0]) ||
            !holds(op_region(copy, COPY_SOURCE),
                   op_region(copy, COPY_SOURCE)->address + offset_of(lead->write)) ||
            left == 1)
            return;
        lead->read = access_at(copy, COPY_SOURCE, offset_of(lead->write));
    }
}

static bool is_delivered(const struct lead *lead)
{
    uint64_t places[MOST_COPIES] = {lead->twin.address};
    uint32_t count = 1;

    for (const struct op *op = lead->twin.op + 1; op < lead->read.op; op++)
        for (uint32_t i = count; is_copy(op) && i-- > 0 && count < MOST_COPIES;)
            if (holds(op_region(op, COPY_SOURCE), places[i]))
                places[count++] = op_region(op, COPY_TARGET)->address + places[i] -
                                  op_region(op, COPY_SOURCE)->address;
    for (uint32_t i = 0; i < count; i++)
        if (places[i] == lead->read.address)
            return true;
    return false;
}

/* Work that only the replay run does may have moved the bytes over in another layout. */
static bool may_be_rearranged(const struct lead *lead)
{
    for (const struct op *op = lead->write.op > lead->twin.op ? lead->write.op : lead->twin.op + 1;
         op < lead->read.op; op++) {
        bool takes = false;
        bool gives = false;

        for (uint32_t r = 0; op->partner == NO_OP && !in_graph(op) && r < region_count(op); r++) {
            takes |= has_bit(op->site->steady, r) &&
                     op_region(op, r)->address == lead->twin.region->address;
            gives |= has_bit(op->site->writes, r) &&
                     op_region(op, r)->address == lead->read.region->address;
        }
        if (takes && gives && lead->twin.region->address != lead->read.region->address)
            return true;
    }
    return false;
}

/* Junk pointers and scratch differ in launches that agree, too. */
static bool differed_harmlessly(const struct scene *scene, const struct region *region,
                                const struct difference *root)
{
    const struct op *node = scene->earlier_count ? scene->earlier[0] : NULL;
    const struct region *eager = node ? eager_region_for(scene->runs, node, region) : NULL;
    struct pair pair;

    if (!eager)
        return false;
    pair_open(scene->runs, node->partner, &pair);
    struct inputs input = input_explain(&pair, region_index(pair.eager, eager), root);

    return input.state == INPUTS_DIFFER && input.written_last && !input.perhaps_unread;
}

/* A kernel reads only part of what it points to, and an output's old content perhaps not at all. */
static enum strength weigh(const struct scene *scene, const struct inputs *input,
                           const struct lead *lead)
{
    bool bounded = owner_is_buffer(scene->runs.eager, input->region);

    if (input->state != INPUTS_DIFFER || !lead->eager_write.op)
        return bounded && input->state == INPUTS_DIFFER ? STRENGTH_LIKELY : STRENGTH_WEAK;
    if (!bounded &&
        (!input->written_last || (op_kind(lead->eager_write.op) == OP_KERNEL &&
                                  lead->eager_write.region->address > input->region->address)))
        return STRENGTH_WEAK;
    if (input->in_place)
        return bounded || input->region->arg_count > 1 ? STRENGTH_LIKELY : STRENGTH_WEAK;
    return input->written_last ? STRENGTH_SURE : STRENGTH_LIKELY;
}

/* A digest's witness is the start of its chunk, and a short write may begin further in. Gives how
 * much further, for one that only the eager run makes; or 0. */
static uint64_t gap_to_short_write(const struct scene *scene, const struct inputs *input,
                                   const struct lead *lead)
{
    const struct op *since = lead->eager_write.op ? lead->eager_write.op : scene->runs.eager->ops;
    uint64_t end = input->region->address + input->comparison.wrong_span.end;

    for (const struct op *op = scene->pair.eager; input->comparison.by_digests && op-- > since;) {
        const struct region *target = region_count(op) ? op_region(op, COPY_TARGET) : NULL;

        if (target && op->partner == NO_OP && target->access == ACCESS_WRITE &&
            target->address > lead->eager_read.address && target->address < end)
            return target->address - lead->eager_read.address;
    }
    return 0;
}

static struct lead follow(const struct scene *scene, const struct inputs *input,
                          const struct element *element)
{
    const struct pair *pair = &scene->pair;
    uint32_t width = dtype_size(input->comparison.dtype);
    struct lead lead = {
        .eager_read = {pair->eager, input->region, input->region->address + element->offset},
        .read = {pair->replay, input->replay_region,
                 input->replay_region->address + element->replay_offset},
    };

    lead.eager_write = eager_write_for(scene->runs.eager, lead.eager_read, width);
    uint64_t gap = gap_to_short_write(scene, input, &lead);

    if (gap) {
        lead.eager_read.address += gap;
        lead.read.address += gap;
        lead.eager_write = eager_write_for(scene->runs.eager, lead.eager_read, width);
    }
    if (lead.eager_write.op) {
        lead.in_step = is_in_step(scene, lead.eager_write.op);
        lead.partner = partners_write(scene, lead.eager_write);
        lead.twin = find_twin(scene, &lead);
    }
    look_through_copies(scene, &lead, width);
    /* A warm-up can pass for the first step. What a node then wrote over was no input. */
    if (lead.twin.op && lead.twin.op->warm_up && op_kind(lead.twin.op) == OP_KERNEL &&
        lead.write.op && in_graph(lead.write.op) && lead.write.op->launch == pair->replay->launch)
        lead.twin = (struct access_to){0};
    lead.delivered = lead.twin.op && is_delivered(&lead);
    lead.strength = went_elsewhere(&lead) && may_be_rearranged(&lead) ? STRENGTH_POSSIBLE
                                                                      : weigh(scene, input, &lead);
    return lead;
}

/* Keeps the strongest. */
static void add_lead(struct scene *scene, struct lead lead)
{
    uint32_t at = scene->lead_count;

    for (; at > 0 && scene->leads[at - 1].strength < lead.strength; at--)
        if (at < MOST_LEADS)
            scene->leads[at] = scene->leads[at - 1];
    if (at < MOST_LEADS)
        scene->leads[at] = lead;
    scene->lead_count += scene->lead_count < MOST_LEADS;
}

/* In an arena a buffer most likely ends where another kernel of the step has a pointer. */
static uint64_t bytes_before_neighbour(const struct run *run, const struct op *reader,
                                       const struct region *region)
{
    uint64_t bytes = region->size;

    for (int direction = -1; direction <= 1; direction += 2)
        for (uint32_t i = (uint32_t)(reader - run->ops);
             i < run->op_count && run->ops[i].step == reader->step; i += direction)
            for (uint32_t r = 0;
                 op_kind(&run->ops[i]) == OP_KERNEL && r < region_count(&run->ops[i]); r++)
                if (has_bit(run->ops[i].site->steady, r) &&
                    op_region(&run->ops[i], r)->address > region->address)
                    bytes = smaller(bytes, op_region(&run->ops[i], r)->address - region->address);
    return bytes;
}

/* What differs only further on may be a neighbour's, and so counts as differing elsewhere. */
static struct inputs explain_nearest(const struct scene *scene, uint32_t index,
                                     const struct difference *root)
{
    const struct region *region = op_region(scene->pair.eager, index);
    struct inputs whole = input_explain(&scene->pair, index, root);
    struct pair near = scene->pair;

    if (whole.state < INPUTS_DIFFER_ELSEWHERE || owner_is_buffer(scene->runs.eager, region))
        return whole;
    near.limit[index] =
        smaller(near.limit[index], bytes_before_neighbour(scene->runs.eager, near.eager, region));
    struct inputs input = input_explain(&near, index, root);

    whole.state = INPUTS_DIFFER_ELSEWHERE;
    return input.state >= INPUTS_DIFFER_ELSEWHERE &&
                   (input.state == INPUTS_DIFFER || !whole.written_last)
               ? input
               : whole;
}

void leads_gather(struct scene *scene, const struct difference *root)
{
    for (uint32_t r = 0; r < region_count(scene->pair.eager); r++) {
        struct inputs input = explain_nearest(scene, r, root);

        if (input.state < INPUTS_DIFFER_ELSEWHERE || !input.comparison.wrong)
            continue;
        /* In an arena the first element that differs is the likeliest to be in the buffer. */
        bool bounded = owner_is_buffer(scene->runs.eager, input.region);
        struct lead lead = follow(
            scene, &input, &input.comparison.witnesses[bounded ? WITNESS_WORST : WITNESS_FIRST]);

        /* A maximum hides its old content for a while. The eager run would not clear it for
         * nothing. */
        if (input.perhaps_unread &&
            (!is_missing_write(&lead) || reads_other_memory(&lead.eager_write)))
            continue;
        if (lead.strength > STRENGTH_WEAK && differed_harmlessly(scene, input.replay_region, root))
            lead.strength--;
        add_lead(scene, lead);
    }
}
