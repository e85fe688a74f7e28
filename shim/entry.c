#include "shim/entry.h"

#include <stdlib.h>
#include <string.h>

#include "shim/graph/capture.h"
#include "shim/graph/outline.h"
#include "shim/probe_launch.h"

cJSON *gap_record(const char *reason)
{
    cJSON *record = report_record("gap");

    json_put(record, "reason", json_text(reason));
    return record;
}

void entry_set_origin(struct queue_entry *entry, const struct context *context, CUstream stream)
{
    static uint32_t threads;
    static _Thread_local uint32_t thread;

    if (!thread)
        thread = ++threads;
    entry->thread = thread;
    entry->context_number = context ? context->number : 0;
    entry->stream = stream;
    entry->beside_capture = capture_is_open();
    entry->bystander = entry->beside_capture && !capture_is_open_here();
}

struct probe_header entry_probe_header(const struct queue_entry *entry, uint32_t duties)
{
    if (!entry->plan)
        return (struct probe_header){0};
    return (struct probe_header){
        .frame = entry->frame.device_address + entry->layout,
        .counter = entry->frame.counter,
        .duties = duties,
    };
}

void entry_give_up(struct queue_entry *entry, CUresult result, bool probe_failed)
{
    /* Its other probes may be queued, and a release must still be able to wait for them. */
    if (probe_failed && entry->plan)
        entry->state =
            probe_close_frame(&entry->frame, entry->stream) ? ENTRY_SPOILED : ENTRY_STRANDED;
    else
        entry->state = result == CUDA_SUCCESS ? ENTRY_SUBMITTED : ENTRY_CANCELLED;
}

static void put_flag(cJSON *record, const char *key, bool set)
{
    if (set)
        json_put(record, key, cJSON_CreateTrue());
}

static bool was_cancelled(const struct queue_entry *entry)
{
    return entry->plan &&
           __atomic_load_n(&frame_header(&entry->frame)->cancelled, __ATOMIC_ACQUIRE);
}

static cJSON *launch_record(const char *type, const struct queue_entry *entry, bool finished)
{
    cJSON *record = report_record(type);

    json_put(record, "step", json_count(entry->step));
    json_put(record, "stream", json_hex((uintptr_t)entry->stream));
    if (entry->context_number > 1)
        json_put(record, "context", json_count(entry->context_number));
    if (entry->thread > 1)
        json_put(record, "thread", json_count(entry->thread));
    if (finished && frame_header(&entry->frame)->entered && frame_header(&entry->frame)->left) {
        cJSON *clock = json_put(record, "clock", cJSON_CreateArray());

        json_put(clock, NULL, json_count(frame_header(&entry->frame)->entered));
        json_put(clock, NULL, json_count(frame_header(&entry->frame)->left));
    }
    if (entry->correlation)
        json_put(record, "correlation", json_count(entry->correlation));
    put_flag(record, "late", entry->late);
    put_flag(record, "beside_capture", entry->beside_capture);
    put_flag(record, "bystander", entry->bystander);
    put_flag(record, "dropped", entry->dropped || was_cancelled(entry));
    put_flag(record, "unfinished", entry->plan && !finished && !was_cancelled(entry));
    return record;
}

static bool observe_direct(const struct queue_entry *entry, struct observation *observations)
{
    const struct operation *op = &entry->work->op;
    bool observed = plan_observe(entry->plan, 0, entry->frame.host, entry->layout, observations);

    for (uint32_t r = 0; entry->late && r < op->region_count; r++) {
        if (entry->overwritten >> r & 1)
            observations[r] = (struct observation){0};
        else if (op->regions[r].access != ACCESS_READ)
            observations[r].before = (struct snapshot){0};
    }
    return observed;
}

static void describe_work(struct report_writer *writer, cJSON *record, const struct work *work)
{
    work_describe(work, writer, record);
    names_put(record, &work->names);
}

static void write_direct(const struct queue_entry *entry, bool finished,
                         struct report_writer *writer)
{
    const struct work *work = entry->work;
    const struct observation *on_host = &entry->on_host;
    cJSON *record = launch_record("op", entry, finished);
    struct observation observations[MAX_REGIONS];

    describe_work(writer, record, work);
    if (on_host->upload_hash || on_host->before.form != SNAPSHOT_NONE)
        report_observe(writer, record, &work->op, on_host);
    else if (entry->plan && finished && observe_direct(entry, observations))
        report_observe(writer, record, &work->op, observations);
    report_writer_append(writer, json_print(record));
}

/* Ties a holder's nodes in: its first ones follow what it follows, and it follows its last ones. */
static cJSON *predecessors(const struct graph_outline *graph, uint32_t index)
{
    cJSON *list = cJSON_CreateArray();
    uint32_t waiter = index;

    while (!graph->nodes[waiter].edge_count && graph->nodes[waiter].holder != TOP_LEVEL)
        waiter = graph->nodes[waiter].holder;
    for (uint32_t edge = 0; edge < graph->nodes[waiter].edge_count; edge++)
        json_put(list, NULL, json_count(edges_into(graph, waiter)[edge].from));
    for (int64_t held = index; (held = previous_inside(graph, index, held)) >= 0;)
        if (!graph->nodes[held].successor_count)
            json_put(list, NULL, json_count((uint64_t)held));
    return list;
}

static void write_graph(const struct graph_outline *graph, struct report_writer *writer)
{
    cJSON *record = report_record("graph");

    json_put(record, "graph", json_count(graph->id));
    json_put(record, "nodes", json_count(graph->node_count));
    put_flag(record, "concurrent", graph->concurrent);
    report_writer_append(writer, json_print(record));

    for (uint32_t i = 0; i < graph->node_count; i++) {
        const struct graph_node *node = &graph->nodes[i];
        const struct work *work = graph->works[i];

        record = report_record("node");
        json_put(record, "after", predecessors(graph, i));
        json_put(record, "type", json_count(node->type));
        if (node->id)
            json_put(record, "node_id", json_hex(node->id));
        if (node->first_id)
            json_put(record, "first_node_id", json_hex(node->first_id));
        if (node->steps_in)
            json_put(record, "steps_in", json_count(node->steps_in));
        if (need_of(node))
            json_put(record, "need", json_count(need_of(node)));
        put_flag(record, "disabled", node->disabled);
        put_flag(record, "conditional", node->conditional);
        if (work)
            describe_work(writer, record, work);
        report_writer_append(writer, json_print(record));
    }
}

static void write_replay(const struct queue_entry *entry, bool finished,
                         struct report_writer *writer)
{
    cJSON *record = launch_record("replay", entry, finished);
    struct observation observations[MAX_REGIONS];

    json_put(record, "graph", json_count(entry->graph->id));
    names_put(record, &entry->names);
    report_writer_append(writer, json_print(record));

    for (uint32_t i = 0; entry->plan && finished && i < entry->plan->count; i++) {
        if (!plan_observe(entry->plan, i, entry->frame.host, entry->layout, observations))
            continue;
        const struct operation *op = &entry->plan->items[i].work->op;
        bool around = entry->plan->placing == PLAN_AROUND && op->kind != OP_DOWNLOAD;

        record = report_record(around ? "around" : "ran");
        json_put(record, "node", json_count(i));
        report_observe(writer, record, op, observations);
        report_writer_append(writer, json_print(record));
    }
}

void entry_write(const struct queue_entry *entry, struct report_writer *writer)
{
    bool finished = entry->plan && entry->state == ENTRY_SUBMITTED &&
                    frame_is_done(&entry->frame) && !was_cancelled(entry);

    if (entry->state == ENTRY_CANCELLED)
        return;
    switch (entry->kind) {
    case ENTRY_NOTE:
        report_writer_append(writer, strdup(entry->note));
        break;
    case ENTRY_DIRECT:
        write_direct(entry, finished, writer);
        break;
    case ENTRY_GRAPH:
        write_graph(entry->graph, writer);
        break;
    case ENTRY_REPLAY:
        write_replay(entry, finished, writer);
        break;
    case ENTRY_FENCE:
        if (!finished)
            report_writer_append(
                writer, json_print(gap_record("a checker's update was not seen to finish")));
        break;
    }
}

void entry_free(struct queue_entry *entry)
{
    free(entry->note);
    free((void *)entry->on_host.before.data);
    free((void *)entry->on_host.after.data);
    work_release(entry->work);
    outline_release(entry->graph);
    plan_release(entry->plan);
    free(entry);
}
