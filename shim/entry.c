#include "shim/entry.h"

#include <stdlib.h>
#include <string.h>

#include "shim/graph/outline.h"
#include "shim/probe_launch.h"

cJSON *gap_record(const char *reason)
{
    cJSON *record = report_record("gap");

    json_put(record, "reason", json_text(reason));
    return record;
}

void entry_give_up(struct queue_entry *entry, CUresult result, bool probe_failed)
{
    /* Its other probes may be queued, and a release must still be able to wait for them. */
    if (probe_failed)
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

static cJSON *launch_record(const char *type, const struct queue_entry *entry, bool finished)
{
    cJSON *record = report_record(type);

    json_put(record, "step", json_count(entry->step));
    json_put(record, "stream", json_hex((uintptr_t)entry->stream));
    put_flag(record, "beside_capture", entry->beside_capture);
    put_flag(record, "dropped", entry->dropped);
    put_flag(record, "unfinished", entry->plan && !finished);
    return record;
}

static void write_direct(const struct queue_entry *entry, bool finished,
                         struct report_writer *writer)
{
    const struct work *work = entry->work;
    const struct observation *on_host = &entry->on_host;
    cJSON *record = launch_record("op", entry, finished);
    struct observation observations[MAX_REGIONS];

    report_describe(writer, record, &work->op, work->args, work->args_size);
    if (on_host->upload_hash || on_host->before.form != SNAPSHOT_NONE)
        report_observe(writer, record, &work->op, on_host);
    else if (entry->plan && finished &&
             plan_observe(entry->plan, 0, entry->frame.host, entry->layout, observations))
        report_observe(writer, record, &work->op, observations);
    report_writer_append(writer, json_print(record));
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
        cJSON *after = json_put(record, "after", cJSON_CreateArray());
        for (uint32_t edge = 0; edge < node->edge_count; edge++)
            json_put(after, NULL, json_count(node->edges[edge].from));
        json_put(record, "type", json_count(node->type));
        if (node->steps_in)
            json_put(record, "steps_in", json_count(node->steps_in));
        if (work)
            report_describe(writer, record, &work->op, work->args, work->args_size);
        report_writer_append(writer, json_print(record));
    }
}

static void write_replay(const struct queue_entry *entry, bool finished,
                         struct report_writer *writer)
{
    cJSON *record = launch_record("replay", entry, finished);
    struct observation observations[MAX_REGIONS];

    json_put(record, "graph", json_count(entry->graph->id));
    report_writer_append(writer, json_print(record));

    for (uint32_t i = 0; entry->plan && finished && i < entry->plan->count; i++) {
        if (!plan_observe(entry->plan, i, entry->frame.host, entry->layout, observations))
            continue;
        record = report_record("ran");
        json_put(record, "node", json_count(i));
        report_observe(writer, record, &entry->plan->items[i].work->op, observations);
        report_writer_append(writer, json_print(record));
    }
}

void entry_write(const struct queue_entry *entry, struct report_writer *writer)
{
    bool finished = entry->plan && entry->state == ENTRY_SUBMITTED && frame_is_done(&entry->frame);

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
