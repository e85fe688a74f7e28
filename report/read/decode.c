#include "report/read/decode.h"

#include <stdlib.h>

#include "report/input_limits.h"
#include "report/read/alloc.h"

/* From CUgraphNodeType. Those from WAIT_EVENT to SEMAPHORE_WAIT signal or wait. */
enum {
    NODE_TYPE_HOST = 3,
    NODE_TYPE_WAIT_EVENT = 6,
    NODE_TYPE_EVENT_RECORD = 7,
    NODE_TYPE_SEMAPHORE_WAIT = 9,
    NODE_TYPE_BATCH_MEM_OP = 12,
    NODE_TYPE_CONDITIONAL = 13,
};

/* Far beyond any GPU, and low enough that sums of addresses and sizes cannot wrap. */
#define MAX_ADDRESS (UINT64_C(1) << 62)

static uint64_t field_address(struct fields *fields, const cJSON *object, const char *key)
{
    uint64_t address = as_hex(fields, member(object, key), key);

    return fields_require(fields, address <= MAX_ADDRESS, key) ? address : 0;
}

static uint64_t field_id(struct fields *fields, const cJSON *object, const char *key)
{
    return member(object, key) ? as_hex(fields, member(object, key), key) : 0;
}

static void decode_region(struct decoder *decoder, const cJSON *object, struct region *region)
{
    struct fields *fields = &decoder->fields;
    uint32_t args[MAX_REGION_ARGS];

    region->address = field_address(fields, object, "at");
    region->size = field_count(fields, object, "bytes", MAX_COUNT);
    region->owner_offset = field_count_or_zero(fields, object, "offset", MAX_COUNT);
    region->bounds = field_word(fields, object, "bounds", bounds_names, BOUNDS_COUNT, true);
    region->access = field_word(fields, object, "access", access_names, ACCESS_COUNT, false);
    region->dtype = field_word(fields, object, "dtype", dtype_names, DTYPE_COUNT, false);
    region->dtype_from =
        field_word(fields, object, "dtype_from", dtype_from_names, DTYPE_FROM_COUNT, false);
    region->write_only = field_flag(object, "write_only");
    region->rank = field_counts(fields, object, "shape", region->shape, MAX_RANK);
    region->host_visible = field_flag(object, "host_visible");
    region->shared = field_flag(object, "shared");
    region->captured = field_flag(object, "captured");
    region->watched = field_flag(object, "watched");
    region->arg_count = field_counts(fields, object, "arg", args, MAX_REGION_ARGS);
    for (unsigned i = 0; i < region->arg_count; i++)
        region->args[i] = (uint16_t)args[i];
    fields_require(fields, shape_elements(region) > 0, "shape");

    /* Memory with no known owner is its own, by address. */
    uint64_t id = field_count_or_zero(fields, object, "owner", UINT32_MAX);
    uint32_t *owner = index_map_at(&decoder->owners, id ? id : region->address | 2 * MAX_ADDRESS);
    if (!*owner) {
        *STORE_APPEND(decoder->run->owner_ids, decoder->run->owner_count) = (uint32_t)id;
        *owner = decoder->run->owner_count;
    }
    region->owner = *owner - 1;
}

static uint64_t regions_at(const struct operation *op, struct offsets offsets)
{
    uint64_t bits = 0;

    for (uint32_t r = 0; offsets.count && r < op->region_count; r++)
        for (unsigned a = 0; a < op->regions[r].arg_count; a++)
            if (bsearch(&(uint64_t){op->regions[r].args[a]}, offsets.items, offsets.count,
                        sizeof *offsets.items, order_of_numbers))
                bits |= UINT64_C(1) << r;
    return bits;
}

static struct site *decode_site(struct decoder *decoder, const cJSON *record)
{
    struct fields *fields = &decoder->fields;
    struct site *site = pool_alloc(&decoder->run->site_pool, 1, sizeof *site);
    struct operation *op = &site->op;
    const cJSON *regions = member(record, "regions");
    int count = cJSON_GetArraySize(regions);
    const cJSON *region;

    *STORE_APPEND(decoder->run->sites, decoder->run->site_count) = site;
    op->kind = field_word(fields, record, "kind", op_kind_names, OP_KIND_COUNT, true);
    op->incomplete = field_flag(record, "incomplete");
    op->host_address = field_id(fields, record, "host");
    site->label = label_decode(&decoder->run->labels, fields, record);
    if (op->kind == OP_KERNEL) {
        op->kernel =
            index_map_get(&decoder->kernels, field_count(fields, record, "kernel", UINT32_MAX));
        fields_require(fields, op->kernel-- > 0, "kernel");
        field_counts(fields, record, "grid", op->grid, 3);
        field_counts(fields, record, "block", op->block, 3);
        op->shared_bytes = (uint32_t)field_count_or_zero(fields, record, "shared", UINT32_MAX);
        site->args = field_count_or_zero(fields, record, "args", MAX_COUNT);
    }
    if (!fields_require(fields, cJSON_IsArray(regions) && count <= MAX_REGIONS, "regions"))
        return site;
    op->regions = pool_alloc(&decoder->run->region_pool, (size_t)count, sizeof *op->regions);
    cJSON_ArrayForEach(region, regions)
        decode_region(decoder, region, &op->regions[op->region_count++]);
    if (op->kind == OP_KERNEL && !fields->bad) {
        const struct layout *layout = &decoder->run->kernel_layouts[op->kernel];

        site->code_reads = regions_at(op, layout->reads);
        site->code_writes = regions_at(op, layout->writes);
        site->code_synchronises = regions_at(op, layout->synchronises);
    }
    return site;
}

static void decode_output(struct fields *fields, const cJSON *output, struct op *op)
{
    uint64_t index = as_count(fields, cJSON_GetArrayItem(output, 0), "out", MAX_REGIONS);

    if (!fields_require(fields, index < region_count(op), "out"))
        return;
    struct sighting *seen = &op->seen[index];
    uint64_t size = op_region(op, (uint32_t)index)->size;
    bool is_whole = cJSON_GetArraySize(output) == 3;

    seen->after = as_count(fields, cJSON_GetArrayItem(output, 1), "out", MAX_COUNT);
    seen->written.end =
        is_whole ? size : as_count(fields, cJSON_GetArrayItem(output, 3), "out", size);
    if (!is_whole)
        seen->written.begin =
            as_count(fields, cJSON_GetArrayItem(output, 2), "out", seen->written.end);
    seen->hash = as_hex(fields, cJSON_GetArrayItem(output, is_whole ? 2 : 4), "out");
    op->fingerprint += seen->hash | 1;
}

/* A negative number counts back from the blob of the first output. */
static void decode_input(struct fields *fields, const cJSON *input, const cJSON *outputs,
                         struct sighting *seen)
{
    seen->rests = cJSON_IsNull(input);
    if (cJSON_IsNumber(input) && input->valuedouble < 0) {
        uint64_t base = as_count(fields, cJSON_GetArrayItem(outputs->child, 1), "in", MAX_COUNT);
        const cJSON distance = {.type = cJSON_Number, .valuedouble = -input->valuedouble};

        seen->before = base - as_count(fields, &distance, "in", base);
    } else if (!seen->rests) {
        seen->before = as_count(fields, input, "in", MAX_COUNT);
    }
}

static void decode_sightings(struct fields *fields, const cJSON *record, struct op *op)
{
    const cJSON *before = member(record, "in");
    const cJSON *outputs = member(record, "out");
    const cJSON *item;
    uint32_t index = 0;

    if (!fields_require(fields, cJSON_IsArray(outputs), "out") ||
        !fields_require(fields, cJSON_GetArraySize(before) == (int)region_count(op), "in"))
        return;
    op->probed = true;
    cJSON_ArrayForEach(item, before) decode_input(fields, item, outputs, &op->seen[index++]);
    cJSON_ArrayForEach(item, outputs) decode_output(fields, item, op);
}

static struct op *add_op(struct run *run, struct site *site, const cJSON *record)
{
    struct launch *launch = &run->launches[run->launch_count - 1];
    struct op *op = STORE_APPEND(run->ops, run->op_count);

    *op = (struct op){
        .site = site,
        .seen = pool_alloc(&run->sighting_pool, site->op.region_count, sizeof *op->seen),
        .step = launch->step + site->steps_in,
        .launch = run->launch_count - 1,
        .replay = run->replays,
        .partner = NO_OP,
        .next_launch = NO_OP,
        .beside_capture = field_flag(record, "beside_capture"),
        .bystander = field_flag(record, "bystander"),
    };
    launch->ops.end = run->op_count;
    return op;
}

/* Reads what a direct launch and a graph's have in common. */
static struct launch *decode_launch(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    struct fields *fields = &decoder->fields;
    struct launch *launch = STORE_APPEND(run->launches, run->launch_count);
    uint64_t step = field_count(fields, record, "step", MAX_COUNT);
    const cJSON *clock = member(record, "clock");

    launch->ops = (struct stretch){run->op_count, run->op_count};
    launch->next_of_graph = NO_OP;
    launch->step = step;
    launch->replay = run->replays;
    launch->stream = as_hex(fields, member(record, "stream"), "stream");
    launch->context = larger(1, field_count_or_zero(fields, record, "context", UINT32_MAX));
    launch->thread = larger(1, field_count_or_zero(fields, record, "thread", UINT32_MAX));
    if (clock) {
        launch->clock.begin = as_count(fields, cJSON_GetArrayItem(clock, 0), "clock", MAX_COUNT);
        launch->clock.end = as_count(fields, cJSON_GetArrayItem(clock, 1), "clock", MAX_COUNT);
    }
    fields_require(fields, step > 0, "step");
    launch->label = label_decode(&run->labels, fields, record);
    launch->correlation = field_count_or_zero(fields, record, "correlation", UINT32_MAX);
    launch->late = field_flag(record, "late");
    run->tracing.late += launch->late;
    launch->dropped = field_flag(record, "dropped");
    launch->unfinished = field_flag(record, "unfinished");
    if (launch->dropped && run->dropped_launches++ == 0)
        run->first_dropped_step = step;
    if (launch->unfinished && !run->first_unfinished_step)
        run->first_unfinished_step = step;
    return launch;
}

static bool has_room_for(struct decoder *decoder, uint64_t ops)
{
    decoder->too_many_ops =
        decoder->run->op_count + ops > MAX_OPS || decoder->run->launch_count >= MAX_OPS;
    return fields_require(&decoder->fields, !decoder->too_many_ops, "t");
}

static void note_running(struct run *run, const struct op *op)
{
    if (run->running_count++ == 0)
        run->first_running = (uint32_t)(op - run->ops);
}

static void decode_op(struct decoder *decoder, const cJSON *record)
{
    if (!has_room_for(decoder, 1))
        return;
    decode_launch(decoder, record);
    struct op *op = add_op(decoder->run, decode_site(decoder, record), record);

    if (member(record, "in"))
        decode_sightings(&decoder->fields, record, op);
    if (field_flag(record, "running"))
        note_running(decoder->run, op);
    decoder->next_of_launch = decoder->run->op_count;
}

static struct offsets decode_offsets(struct fields *fields, const cJSON *record, const char *key)
{
    struct offsets offsets = {0};
    const cJSON *item;

    cJSON_ArrayForEach(item, member(record, key)) * APPEND(offsets.items, offsets.count) =
        as_count(fields, item, key, UINT32_MAX);
    return offsets;
}

static void decode_layout(struct fields *fields, const cJSON *record, struct layout *layout)
{
    const cJSON *parameter;

    layout->reads = decode_offsets(fields, record, "reads");
    layout->writes = decode_offsets(fields, record, "writes");
    layout->synchronises = decode_offsets(fields, record, "synchronises");
    cJSON_ArrayForEach(parameter, member(record, "params"))
    {
        uint64_t offset = as_count(fields, cJSON_GetArrayItem(parameter, 0), "params", UINT32_MAX);
        uint64_t size = as_count(fields, cJSON_GetArrayItem(parameter, 1), "params", UINT32_MAX);

        *APPEND(layout->parameters, layout->count) = (struct span){offset, offset + size};
    }
}

static void decode_kernel(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    uint64_t id = field_count(&decoder->fields, record, "id", UINT32_MAX);

    run->kernel_layouts =
        must_grow(run->kernel_layouts, run->kernel_count, sizeof *run->kernel_layouts);
    decode_layout(&decoder->fields, record, &run->kernel_layouts[run->kernel_count]);
    *APPEND(run->kernel_names, run->kernel_count) =
        must_format("%s", field_text(&decoder->fields, record, "name"));
    *index_map_at(&decoder->kernels, id) = run->kernel_count;
}

static void decode_instantiate(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    uint64_t id = field_count(&decoder->fields, record, "graph", UINT32_MAX);
    uint64_t number = field_count_or_zero(&decoder->fields, record, "number", UINT32_MAX);

    *APPEND(run->graphs, run->graph_count) = (struct graph){.id = (uint32_t)(number ? number : id),
                                                            .instantiated_at = run->op_count,
                                                            .capture = decoder->capture,
                                                            .captures = decoder->captures};
    decoder->awaits_instantiation = false;
    *index_map_at(&decoder->graphs, id) = run->graph_count;
}

static struct graph *named_graph(struct decoder *decoder, const cJSON *record)
{
    uint32_t found =
        index_map_get(&decoder->graphs, field_count(&decoder->fields, record, "graph", UINT32_MAX));

    return fields_require(&decoder->fields, found, "graph") ? &decoder->run->graphs[found - 1]
                                                            : NULL;
}

static void decode_graph(struct decoder *decoder, const cJSON *record)
{
    struct graph *graph = named_graph(decoder, record);

    if (graph &&
        fields_require(&decoder->fields, graph->node_count == 0 && !graph->launch_count, "graph")) {
        graph->announced_nodes =
            (uint32_t)field_count(&decoder->fields, record, "nodes", UINT32_MAX);
        graph->concurrent = field_flag(record, "concurrent");
        decoder->open_graph = (uint32_t)(graph - decoder->run->graphs) + 1;
    }
}

static void decode_edges(struct fields *fields, const cJSON *record, struct graph *graph)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, member(record, "after"))
    {
        uint32_t from = (uint32_t)as_count(fields, item, "after", UINT32_MAX);

        if (fields_require(fields, from < graph->node_count, "after"))
            *APPEND(graph->edges, graph->edge_count) = (struct edge){from, graph->node_count};
    }
}

static void decode_node(struct decoder *decoder, const cJSON *record)
{
    if (!fields_require(&decoder->fields,
                        decoder->open_graph &&
                            !decoder->run->graphs[decoder->open_graph - 1].launch_count,
                        "t"))
        return;
    struct graph *graph = &decoder->run->graphs[decoder->open_graph - 1];
    uint64_t type = field_count(&decoder->fields, record, "type", UINT32_MAX);
    bool runs = member(record, "kind") && !field_flag(record, "disabled");
    struct site *site = runs ? decode_site(decoder, record) : NULL;

    if (graph->concurrent)
        decode_edges(&decoder->fields, record, graph);
    graph->has_conditions |= type == NODE_TYPE_CONDITIONAL;
    graph->synchronises |= (type >= NODE_TYPE_WAIT_EVENT && type <= NODE_TYPE_SEMAPHORE_WAIT) ||
                           type == NODE_TYPE_BATCH_MEM_OP;
    graph->polls |= type == NODE_TYPE_SEMAPHORE_WAIT || type == NODE_TYPE_BATCH_MEM_OP;
    uint32_t need = (uint32_t)field_count_or_zero(&decoder->fields, record, "need", UINT32_MAX);

    if (need && (type == NODE_TYPE_WAIT_EVENT || type == NODE_TYPE_EVENT_RECORD))
        *APPEND(graph->events, graph->event_count) =
            (struct event_node){need, type == NODE_TYPE_WAIT_EVENT};
    if (site) {
        site->need = need;
        site->graph = decoder->open_graph;
        site->node = graph->node_count;
        site->node_id = field_id(&decoder->fields, record, "node_id");
        site->first_node_id = field_id(&decoder->fields, record, "first_node_id");
        site->conditional = field_flag(record, "conditional") || type == NODE_TYPE_CONDITIONAL;
        site->steps_in = field_count_or_zero(&decoder->fields, record, "steps_in", UINT32_MAX);
    }
    *APPEND(graph->sites, graph->node_count) = site;
    if (type == NODE_TYPE_HOST && !graph->first_host_node)
        graph->first_host_node = graph->node_count;
    if (type == NODE_TYPE_HOST || (site && site->op.kind == OP_DOWNLOAD))
        graph->last_signal = graph->node_count;
}

static void decode_unprobed(struct decoder *decoder, const cJSON *record)
{
    struct graph *graph = named_graph(decoder, record);

    if (graph && !graph->obstacle)
        graph->obstacle = must_format("%s", field_text(&decoder->fields, record, "reason"));
}

static void decode_running_nodes(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    uint32_t next = decoder->next_of_launch;
    const cJSON *item;

    cJSON_ArrayForEach(item, member(record, "running"))
    {
        uint64_t node = as_count(&decoder->fields, item, "running", UINT32_MAX);

        while (next < run->op_count && run->ops[next].site->node != node)
            next++;
        if (fields_require(&decoder->fields, next < run->op_count, "running"))
            note_running(run, &run->ops[next++]);
    }
}

static void decode_replay(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    struct graph *graph = named_graph(decoder, record);

    if (!graph || !has_room_for(decoder, graph->node_count))
        return;
    struct launch *launch = decode_launch(decoder, record);

    launch->graph = (uint32_t)(graph - run->graphs) + 1;
    if (graph->launch_count++ == 0)
        graph->first_launch = run->launch_count - 1;
    else
        run->launches[graph->last_launch].next_of_graph = run->launch_count - 1;
    graph->last_launch = run->launch_count - 1;

    /* With a node lost, what was seen of the later ones would go to their neighbours. */
    fields_require(&decoder->fields, graph->node_count == graph->announced_nodes, "graph");
    launch->replay = ++run->replays;
    decoder->next_of_launch = run->op_count;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (graph->sites[node])
            add_op(run, graph->sites[node], record);
    decoder->unmarked_since = run->op_count;
    decode_running_nodes(decoder, record);
}

static void decode_ran(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    uint64_t node = field_count(&decoder->fields, record, "node", UINT32_MAX);
    uint32_t *next = &decoder->next_of_launch;

    while (*next < run->op_count && run->ops[*next].site->node != node)
        ++*next;
    if (fields_require(&decoder->fields, *next < run->op_count, "node"))
        decode_sightings(&decoder->fields, record, &run->ops[(*next)++]);
}

static void decode_around(struct decoder *decoder, const cJSON *record)
{
    decode_ran(decoder, record);
    if (!decoder->fields.bad)
        decoder->run->ops[decoder->next_of_launch - 1].around = true;
}

static void decode_capture(struct decoder *decoder, const cJSON *record)
{
    (void)record;
    decoder->capture = (struct stretch){decoder->run->op_count, decoder->run->op_count};
    if (!decoder->awaits_instantiation)
        decoder->captures = decoder->capture;
    decoder->awaits_instantiation = true;
    decoder->open_captures++;
}

static void decode_capture_end(struct decoder *decoder, const cJSON *record)
{
    (void)record;
    decoder->capture.end = decoder->captures.end = decoder->run->op_count;
    decoder->open_captures -= decoder->open_captures > 0;
    for (; decoder->unmarked_since < decoder->run->op_count; decoder->unmarked_since++)
        decoder->run->ops[decoder->unmarked_since].warm_up = true;
}

static struct span decode_span(struct fields *fields, const cJSON *record)
{
    uint64_t address = field_address(fields, record, "at");

    return (struct span){address, address + field_count(fields, record, "bytes", MAX_COUNT)};
}

static void decode_export(struct decoder *decoder, const cJSON *record)
{
    process_add_share(&decoder->run->process, &decoder->fields, record,
                      decode_span(&decoder->fields, record));
}

static void decode_alloc(struct decoder *decoder, const cJSON *record)
{
    const char *memory = cJSON_GetStringValue(member(record, "memory"));

    *APPEND(decoder->run->allocations, decoder->run->allocation_count) =
        decode_span(&decoder->fields, record);
    if (memory && strcmp(memory, "ipc") == 0)
        decode_export(decoder, record);
    releases_note_mapping(&decoder->run->releases, decode_span(&decoder->fields, record),
                          decoder->run->launch_count);
}

static struct instant now_in(const struct run *run)
{
    return (struct instant){run->launch_count, run->replays,
                            run->op_count ? run->ops[run->op_count - 1].step : 1};
}

static void decode_release(struct decoder *decoder, const cJSON *record)
{
    struct fields *fields = &decoder->fields;
    struct release release = {
        .kind = field_word(fields, record, "of", release_kind_names, RELEASE_KIND_COUNT, true),
        .label = label_decode(&decoder->run->labels, fields, record),
        .at = now_in(decoder->run),
        .in_capture = decoder->open_captures > 0,
    };

    if (release.kind >= RELEASE_PINNED) {
        release.need = (uint32_t)field_count(fields, record, "need", UINT32_MAX);
    } else {
        release.bytes = decode_span(fields, record);
        release.owner = (uint32_t)field_count(fields, record, "owner", UINT32_MAX);
    }
    releases_add(&decoder->run->releases, release);
}

static void decode_attempt(struct decoder *decoder, const cJSON *record)
{
    struct run *run = decoder->run;
    const struct graph *graph = named_graph(decoder, record);
    struct attempt attempt = {.label = label_decode(&run->labels, &decoder->fields, record),
                              .at = now_in(run)};

    attempt.releases = run->releases.count;
    attempt.at.step = field_count(&decoder->fields, record, "step", MAX_COUNT);
    if (!graph)
        return;
    attempt.graph = (uint32_t)(graph - run->graphs) + 1;
    *APPEND(run->releases.attempts, run->releases.attempt_count) = attempt;
}

static void decode_device(struct decoder *decoder, const cJSON *record)
{
    process_add_gpu(&decoder->run->process, &decoder->fields, record);
}

static void decode_arm(struct decoder *decoder, const cJSON *record)
{
    struct run_scope *scope = &decoder->run->scope;

    *APPEND(scope->armings, scope->arming_count) =
        field_count(&decoder->fields, record, "step", MAX_COUNT);
}

static void decode_adapter(struct decoder *decoder, const cJSON *record)
{
    (void)record;
    decoder->run->adapter = true;
}

static void decode_gap(struct decoder *decoder, const cJSON *record)
{
    if (!decoder->run->gap)
        decoder->run->gap = must_format("%s", field_text(&decoder->fields, record, "reason"));
}

void decode_record(const cJSON *record, size_t offset, void *decoder)
{
    /* Those without a decoder are for people and other tools. */
    static const struct {
        const char *type;
        void (*decode)(struct decoder *, const cJSON *);
    } types[] = {
        {"ran", decode_ran},
        {"op", decode_op},
        {"replay", decode_replay},
        {"node", decode_node},
        {"kernel", decode_kernel},
        {"graph", decode_graph},
        {"instantiate", decode_instantiate},
        {"unprobed", decode_unprobed},
        {"capture_end", decode_capture_end},
        {"alloc", decode_alloc},
        {"adapter", decode_adapter},
        {"gap", decode_gap},
        {"capture", decode_capture},
        {"arm", decode_arm},
        {"free", NULL},
        {"device", decode_device},
        {"libraries", NULL},
        {"export", decode_export},
        {"around", decode_around},
        {"release", decode_release},
        {"attempt", decode_attempt},
        {"refused", decode_attempt},
    };
    struct decoder *self = decoder;

    if (self->fields.bad)
        return;
    self->bad_offset = offset;
    const char *type = field_text(&self->fields, record, "t");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i].type) == 0) {
            if (types[i].decode)
                types[i].decode(self, record);
            return;
        }
    if (tracing_decode(&self->run->tracing, &self->fields, type, record))
        return;
    if (labels_decode(&self->run->labels, &self->fields, type, record) ||
        phases_decode(&self->run->phases, &self->fields, type, record, self->run->op_count))
        return;
    /* It may be a damaged operation, or something that a later version holds against the run. */
    if (!self->run->gap)
        self->run->gap = must_format(
            "the record at byte %zu is of type \"%.40s\", which this phasediff does not know",
            offset, type);
}

void decoder_free(struct decoder *decoder)
{
    index_map_free(&decoder->kernels);
    index_map_free(&decoder->graphs);
    index_map_free(&decoder->owners);
}
