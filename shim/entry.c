#include "shim/entry.h"

#include <stdlib.h>
#include <string.h>

#include "shim/graph/capture.h"
#include "shim/graph/outline.h"
#include "shim/probe_launch.h"
#include "shim/rest.h"
#include "shim/unfinished.h"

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

static bool was_cancelled(const struct queue_entry *entry)
{
    return entry->plan &&
           __atomic_load_n(&frame_header(&entry->frame)->cancelled, __ATOMIC_ACQUIRE);
}

static bool is_running(const struct queue_entry *entry)
{
    return entry->plan && !entry->late && frame_is_entered(&entry->frame) &&
           !frame_is_done(&entry->frame) && !was_cancelled(entry);
}

static struct json_line *begin_launch(struct report_writer *writer, const char *type,
                                      const struct queue_entry *entry, bool finished)
{
    struct json_line *record = report_begin_record(writer, type);

    line_count(record, "step", entry->step);
    line_hex(record, "stream", (uintptr_t)entry->stream);
    if (entry->context_number > 1)
        line_count(record, "context", entry->context_number);
    if (entry->thread > 1)
        line_count(record, "thread", entry->thread);
    if (finished && frame_header(&entry->frame)->entered && frame_header(&entry->frame)->left) {
        line_open(record, "clock", '[');
        line_count(record, NULL, frame_header(&entry->frame)->entered);
        line_count(record, NULL, frame_header(&entry->frame)->left);
        line_close(record, ']');
    }
    line_count_unless_zero(record, "correlation", entry->correlation);
    line_flag(record, "late", entry->late);
    line_flag(record, "beside_capture", entry->beside_capture);
    line_flag(record, "bystander", entry->bystander);
    line_flag(record, "dropped", entry->dropped || was_cancelled(entry));
    line_flag(record, "unfinished", entry->plan && !finished && !was_cancelled(entry));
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

static void put_names(struct json_line *record, const struct names *names)
{
    line_count_unless_zero(record, "source", names->source);
    line_count_unless_zero(record, "range", names->range);
}

static void describe_work(struct report_writer *writer, struct json_line *record,
                          const struct work *work)
{
    work_describe(work, writer);
    put_names(record, &work->names);
}

static void write_direct(const struct queue_entry *entry, bool finished, enum writing writing,
                         struct report_writer *writer)
{
    const struct work *work = entry->work;
    const struct observation *on_host = &entry->on_host;
    struct json_line *record = begin_launch(writer, "op", entry, finished);
    struct observation observations[MAX_REGIONS];

    line_flag(record, "running", !finished && is_running(entry));
    describe_work(writer, record, work);
    if (on_host->upload_hash || on_host->before.form != SNAPSHOT_NONE) {
        report_observe(writer, &work->op, on_host, WORDING_PLAIN);
    } else if (entry->plan && finished && observe_direct(entry, observations)) {
        report_observe(writer, &work->op, observations, WORDING_PLAIN);
        if (writing == WRITE_FINAL)
            rest_observe(work, observations, entry->step);
    }
    report_end_record(writer);
}

static void put_predecessor(uint32_t from, bool overlaps, void *record)
{
    (void)overlaps;
    line_count(record, NULL, from);
}

static void write_graph(const struct graph_outline *graph, struct report_writer *writer)
{
    struct json_line *record = report_begin_record(writer, "graph");

    line_count(record, "graph", graph->id);
    line_count(record, "nodes", graph->node_count);
    line_flag(record, "concurrent", graph->concurrent);
    report_end_record(writer);

    for (uint32_t i = 0; i < graph->node_count; i++) {
        const struct graph_node *node = &graph->nodes[i];
        const struct work *work = graph->works[i];

        record = report_begin_record(writer, "node");
        line_open(record, "after", '[');
        outline_visit_predecessors(graph, i, put_predecessor, record);
        line_close(record, ']');
        line_count(record, "type", node->type);
        if (node->id)
            line_hex(record, "node_id", node->id);
        if (node->first_id)
            line_hex(record, "first_node_id", node->first_id);
        line_count_unless_zero(record, "steps_in", node->steps_in);
        line_count_unless_zero(record, "need", need_of(node));
        line_flag(record, "disabled", node->disabled);
        line_flag(record, "conditional", node->conditional);
        if (work)
            describe_work(writer, record, work);
        report_end_record(writer);
    }
}

static void put_running_nodes(struct json_line *record, const struct node_progress *progress,
                              uint32_t count)
{
    line_open(record, "running", '[');
    for (uint32_t i = 0; i < count; i++)
        if (progress[i].running)
            line_count(record, NULL, i);
    line_close(record, ']');
}

static void write_replay(const struct queue_entry *entry, bool finished, enum writing writing,
                         struct report_writer *writer)
{
    struct json_line *record = begin_launch(writer, "replay", entry, finished);
    struct observation observations[MAX_REGIONS];
    struct node_progress *progress =
        !finished && is_running(entry)
            ? unfinished_progress(entry->graph, entry->plan, &entry->frame)
            : NULL;

    line_count(record, "graph", entry->graph->id);
    put_names(record, &entry->names);
    if (progress)
        put_running_nodes(record, progress, entry->graph->node_count);
    report_end_record(writer);

    for (uint32_t i = 0; (finished || progress) && i < entry->plan->count; i++) {
        if ((progress && !progress[i].observable) ||
            !plan_observe(entry->plan, i, entry->frame.host, entry->layout, observations))
            continue;
        const struct operation *op = &entry->plan->items[i].work->op;
        bool around = entry->plan->placing == PLAN_AROUND && op->kind != OP_DOWNLOAD;

        record = report_begin_record(writer, around ? "around" : "ran");
        line_count(record, "node", i);
        report_observe(writer, op, observations, around ? WORDING_PLAIN : WORDING_SHORT);
        report_end_record(writer);
        if (writing == WRITE_FINAL)
            rest_observe(entry->plan->items[i].work, observations, entry->step);
    }
    free(progress);
}

void entry_write(const struct queue_entry *entry, struct report_writer *writer,
                 enum writing writing)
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
        write_direct(entry, finished, writing, writer);
        break;
    case ENTRY_GRAPH:
        write_graph(entry->graph, writer);
        break;
    case ENTRY_REPLAY:
        write_replay(entry, finished, writing, writer);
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
