/* signatures/ptx/solve.c: from a flow to a signature. The addresses of parameters and locals go
 * forwards, which ties each load and store to the words that it may touch. Then what is done with
 * a value goes backwards, to the parameters that it came from. */
#include "kernels/dtype.h"
#include "signatures/ptx/flow.h"
#include "signatures/ptx/typing.h"

/* A demand has MAY_READ and MAY_WRITE at three strengths, and then a bit for each dtype. */
enum {
    BOTH = MAY_READ | MAY_WRITE,
    SHIFT_REACHES = 0, /* the value has a part in an address */
    SHIFT_RAISED = 2,  /* even its lower half can make the upper half of one */
    SHIFT_BASE = 4,    /* it gets there through sums and copies alone */
    ATOMIC = 1 << 6,   /* it is the base of such an access */
    VOLATILE = 1 << 7,
    SHIFT_TYPES = 8,
    REACHES = BOTH << SHIFT_REACHES,
    RAISED = BOTH << SHIFT_RAISED,
};

/* Each word of an object has two nodes, for loads of all of it and of a part: a pointer that is
 * loaded in parts must be raised again, and so sizes and strides are no pointers. Two more words
 * stand for loads and stores at unknown offsets. */
enum { WHOLE, PART, CELL_NODES };
enum { ANY_LOAD, ANY_STORE, SPARE_CELLS };

struct solver {
    struct flow *flow;
    LIST(node_id) queue;
    bool locals_escape;
};

static uint32_t word_count(const struct object *object)
{
    return (object->size + ARGUMENT_WORD - 1) / ARGUMENT_WORD;
}

static node_id cell(const struct object *object, uint32_t word)
{
    return object->cells + word * CELL_NODES;
}

static struct object *object_of(const struct flow *flow, node_id node)
{
    uint32_t object = flow->nodes.items[node].object;

    return object ? &flow->objects.items[object - 1] : NULL;
}

static void enqueue(struct solver *solver, node_id id)
{
    struct node *node = &solver->flow->nodes.items[id];

    if (!node->queued)
        solver->flow->failed |= !LIST_ADD(solver->queue, id);
    node->queued = true;
}

static struct node *dequeue(struct solver *solver)
{
    if (!solver->queue.count)
        return NULL;

    struct node *node = &solver->flow->nodes.items[solver->queue.items[--solver->queue.count]];

    node->queued = false;
    return node;
}

static void point(struct solver *solver, const struct node *from, const struct edge *edge)
{
    struct flow *flow = solver->flow;
    struct node *to = &flow->nodes.items[edge->to];
    int32_t offset;
    bool wanders = __builtin_add_overflow(from->offset, edge->constant, &offset) || from->wanders ||
                   edge->carry != CARRY_COPY;

    if (!to->object) {
        to->object = from->object;
        to->offset = offset;
        to->wanders = wanders;
        enqueue(solver, edge->to);
    } else if (to->object != from->object) {
        flow->objects.items[from->object - 1].escapes = true;
        flow->objects.items[to->object - 1].escapes = true;
    } else if (!to->wanders && (wanders || offset != to->offset)) {
        to->wanders = true;
        enqueue(solver, edge->to);
    }
}

static void let_object_escape(const struct flow *flow, node_id address)
{
    struct object *object = object_of(flow, address);

    if (object)
        object->escapes = true;
}

static void follow_addresses(struct solver *solver)
{
    struct flow *flow = solver->flow;

    for (node_id id = 1; id < flow->nodes.count; id++)
        if (flow->nodes.items[id].is_object)
            enqueue(solver, id);
    for (const struct node *node; (node = dequeue(solver));)
        for (uint32_t e = node->first_out; e; e = flow->edges.items[e - 1].next_out)
            point(solver, node, &flow->edges.items[e - 1]);

    /* Addresses are not followed through memory. */
    for (uint32_t i = 0; i < flow->accesses.count; i++)
        if (flow->accesses.items[i].is_store)
            let_object_escape(flow, flow->accesses.items[i].value);
    for (node_id id = 1; id < flow->nodes.count; id++)
        if (flow->nodes.items[id].escapes)
            let_object_escape(flow, id);
    solver->locals_escape = flow->opaque;
    for (uint32_t i = 0; i < flow->objects.count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list with a count has items.
        solver->locals_escape |= flow->objects.items[i].is_local && flow->objects.items[i].escapes;
}

static void copy_cell(struct flow *flow, node_id from, node_id to)
{
    flow_carry(flow, from + WHOLE, to + WHOLE, CARRY_COPY, 0);
    flow_carry(flow, from + PART, to + PART, CARRY_COPY, 0);
}

static void note_loaded(struct object *object, uint32_t begin, uint32_t end)
{
    for (uint32_t at = begin; object->loaded && at < end; at++)
        object->loaded[at / ARGUMENT_WORD] |= 1U << at % ARGUMENT_WORD;
}

static void add_cells(struct solver *solver, struct object *object)
{
    struct flow *flow = solver->flow;
    uint32_t words = word_count(object);
    bool escapes = object->escapes || (object->is_local && solver->locals_escape);

    object->cells = flow->nodes.count;
    for (uint32_t i = 0; i < (words + SPARE_CELLS) * CELL_NODES && !flow->failed; i++) {
        node_id node = flow_add_node(flow);

        flow_define(flow, node);
        if (escapes) {
            flow_escape(flow, node);
            flow_define_foreign(flow, node);
        }
    }
    for (uint32_t word = 0; word < words && !flow->failed; word++) {
        copy_cell(flow, cell(object, word), cell(object, words + ANY_LOAD));
        copy_cell(flow, cell(object, words + ANY_STORE), cell(object, word));
    }
    if (escapes)
        note_loaded(object, 0, object->size);
}

static void touch_cell(struct flow *flow, const struct access *access, node_id touched)
{
    bool whole = access->width >= ARGUMENT_WORD;

    if (access->is_store) {
        flow_carry(flow, access->value, touched + WHOLE, whole ? CARRY_COPY : CARRY_PACKED, 0);
        flow_carry(flow, access->value, touched + PART, CARRY_COPY, 0);
    } else {
        flow_carry(flow, touched + (whole ? WHOLE : PART), access->value, CARRY_COPY, 0);
    }
}

static void touch_object(struct flow *flow, const struct access *access, struct object *object)
{
    const struct node *address = &flow->nodes.items[access->address];
    int64_t begin = (int64_t)address->offset + access->offset;
    int64_t end = begin + access->width;

    if (address->wanders || access->wanders) {
        touch_cell(flow, access,
                   cell(object, word_count(object) + (access->is_store ? ANY_STORE : ANY_LOAD)));
        note_loaded(object, 0, object->size);
    } else if (begin < 0 || end > object->size) {
        flow->failed = true;
    } else {
        for (int64_t word = begin / ARGUMENT_WORD; word * ARGUMENT_WORD < end; word++)
            touch_cell(flow, access, cell(object, (uint32_t)word));
        note_loaded(object, (uint32_t)begin, (uint32_t)end);
    }
}

static void connect_access(struct flow *flow, const struct access *access)
{
    struct object *object = object_of(flow, access->address);
    uint32_t direction = access->is_store ? MAY_WRITE : MAY_READ;

    if (object)
        touch_object(flow, access, object);
    if (object && access->space == SPACE_PRIVATE)
        return;

    /* What is left may be anywhere, even if the address is also an object's at times. */
    if (access->is_store)
        flow_escape(flow, access->value);
    else
        flow_define_foreign(flow, access->value);
    if (access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC)
        flow->nodes.items[access->address].demand |=
            direction << SHIFT_REACHES | direction << SHIFT_BASE |
            (access->is_atomic ? ATOMIC : 0) | (access->is_volatile ? VOLATILE : 0) |
            1U << (SHIFT_TYPES + typing_of_access(flow, access));
}

static void connect_passing(struct flow *flow, struct passing passing)
{
    struct object *from = object_of(flow, passing.from);
    const struct object *to = object_of(flow, passing.to);

    if (!flow->nodes.items[passing.from].is_object || !flow->nodes.items[passing.to].is_object ||
        from->size != to->size) {
        flow->failed = true;
        return;
    }
    for (uint32_t word = 0; word < word_count(from); word++)
        copy_cell(flow, cell(from, word), cell(to, word));
    note_loaded(from, 0, from->size);
}

static uint32_t demand_through(uint32_t demand, enum carry carry)
{
    uint32_t raised = (demand & REACHES) << SHIFT_RAISED;

    switch (carry) {
    case CARRY_PACKED:
        return demand | raised;
    case CARRY_MIXED:
        return demand & (REACHES | RAISED);
    case CARRY_WIDENED:
        return demand & (REACHES | RAISED | (demand & RAISED ? BOTH << SHIFT_BASE : 0));
    case CARRY_RAISED:
        return (demand & (REACHES | RAISED)) | raised;
    case CARRY_LOW_BITS:
        return demand & RAISED;
    default:
        return demand;
    }
}

static void follow_demands(struct solver *solver)
{
    struct flow *flow = solver->flow;
    struct node *nodes = flow->nodes.items;

    for (node_id id = 1; id < flow->nodes.count; id++) {
        if (nodes[id].escapes)
            nodes[id].demand |= REACHES | RAISED;
        if (nodes[id].demand)
            enqueue(solver, id);
    }
    for (const struct node *node; (node = dequeue(solver));) {
        for (uint32_t e = node->first_in; e; e = flow->edges.items[e - 1].next_in) {
            const struct edge *edge = &flow->edges.items[e - 1];
            uint32_t more = demand_through(node->demand, edge->carry) & ~nodes[edge->from].demand;

            nodes[edge->from].demand |= more;
            if (more)
                enqueue(solver, edge->from);
        }
    }
}

/* Memory that is reached through no argument may yet be what an argument points at. */
struct elsewhere {
    uint8_t by_pointers;
    bool writes_variables;
};

static struct elsewhere find_elsewhere(const struct flow *flow)
{
    struct elsewhere elsewhere = {flow->opaque ? BOTH : 0, false};

    for (node_id id = 1; id < flow->nodes.count; id++) {
        const struct node *node = &flow->nodes.items[id];
        uint8_t access = node->demand >> SHIFT_BASE & BOTH;

        if (node->foreign)
            elsewhere.by_pointers |= access;
        elsewhere.writes_variables |= !node->defined && (access & MAY_WRITE);
    }
    return elsewhere;
}

/* An index may never reach the word, which then holds junk. A volatile flag is often given to a
 * kernel that touches it only in some modes. */
static uint8_t proven_use(const struct flow *flow, const struct object *parameter, uint32_t word)
{
    const struct node *nodes = flow->nodes.items;
    uint32_t own = nodes[cell(parameter, word) + WHOLE].demand;
    uint32_t indexed = nodes[cell(parameter, word_count(parameter) + ANY_LOAD) + WHOLE].demand;

    if (own & VOLATILE)
        return SYNCHRONISES;
    return ((own & ~indexed) >> SHIFT_BASE & BOTH) | (own & ATOMIC ? SYNCHRONISES : 0);
}

static struct word_use use_of(const struct flow *flow, const struct object *parameter,
                              uint32_t word, struct elsewhere elsewhere)
{
    const struct node *nodes = &flow->nodes.items[cell(parameter, word)];
    uint32_t raised = (nodes[WHOLE].demand | nodes[PART].demand) >> SHIFT_RAISED;
    uint32_t types = nodes[WHOLE].demand >> SHIFT_TYPES;
    struct word_use use = {parameter->loaded[word], (nodes[WHOLE].demand | raised) & BOTH, 0,
                           proven_use(flow, parameter, word)};

    /* A pointer that escapes may be used as any type. */
    if (types && !(types & (types - 1)) && !(raised & BOTH))
        use.dtype = (uint8_t)__builtin_ctz(types);
    if (use.access && elsewhere.writes_variables)
        use.access |= MAY_WRITE;
    use.access |= elsewhere.by_pointers;
    return use;
}

static struct signature *conclude(const struct flow *flow)
{
    struct elsewhere elsewhere = find_elsewhere(flow);
    uint32_t words = 0;

    for (uint32_t i = 0; i < flow->parameter_count; i++)
        words += word_count(&flow->objects.items[i]);

    struct signature *signature = signature_create(SIGNATURE_PTX, words);

    for (uint32_t i = 0, next = 0; signature && i < flow->parameter_count; i++) {
        const struct object *parameter = &flow->objects.items[i];

        for (uint32_t word = 0; word < word_count(parameter); word++) {
            uint32_t left = parameter->size - word * ARGUMENT_WORD;

            signature->words[next++] = (struct signature_word){
                (uint16_t)i, left < ARGUMENT_WORD ? (uint8_t)left : ARGUMENT_WORD,
                use_of(flow, parameter, word, elsewhere)};
        }
    }
    return signature;
}

static void prepare_parameters(struct flow *flow)
{
    uint64_t total = 0;

    for (uint32_t i = 0; i < flow->parameter_count && !flow->failed; i++) {
        struct object *parameter = &flow->objects.items[i];

        total += parameter->size;
        parameter->loaded = calloc(word_count(parameter), 1);
        flow->failed = !parameter->loaded || total > MAX_ARGUMENT_BYTES;
    }
}

struct signature *flow_solve(struct flow *flow)
{
    struct solver solver = {.flow = flow};

    flow_add_node(flow); /* so that there is a node 0 */
    prepare_parameters(flow);
    if (!flow->failed)
        follow_addresses(&solver);
    for (uint32_t i = 0; i < flow->objects.count && !flow->failed; i++)
        add_cells(&solver, &flow->objects.items[i]);
    for (uint32_t i = 0; i < flow->accesses.count && !flow->failed; i++)
        connect_access(flow, &flow->accesses.items[i]);
    for (uint32_t i = 0; i < flow->passings.count && !flow->failed; i++)
        connect_passing(flow, flow->passings.items[i]);
    if (!flow->failed)
        follow_demands(&solver);
    free(solver.queue.items);
    return flow->failed ? NULL : conclude(flow);
}
