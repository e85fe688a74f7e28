/* report/inspect/list.c: a report's operations, steps and graphs, a line each. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/inspect/describe.h"
#include "report/inspect/table.h"
#include "report/inspect/views.h"
#include "report/read/alloc.h"
#include "report/render/elements.h"
#include "report/render/whereabouts.h"

/* Some operations that belong together: a step's, or a graph's. */
struct group {
    const struct op *first;
    const struct op *last;
    uint32_t count;
    uint32_t probed;
    uint32_t first_replay; /* 0 if none of them is in a graph */
    uint32_t last_replay;
    uint32_t replays;
};

char *tensor_text(const struct tensor *tensor)
{
    if (!tensor->dtype_from)
        return must_format("%" PRIu64 " untyped byte%s", tensor->region.size,
                           plural(tensor->region.size));
    return must_format("%s %s", dtype_names[tensor->region.dtype],
                       axes_text(region_shape(&tensor->region)).text);
}

static char *count_text(uint64_t count)
{
    return must_format("%" PRIu64, count);
}

static char *span_text(uint64_t first, uint64_t last)
{
    return first == last ? count_text(first) : must_format("%" PRIu64 "-%" PRIu64, first, last);
}

static char *outputs_text(const struct subject *subject, const struct op *op)
{
    struct roles roles = subject_roles(subject, op);
    struct text_builder builder;

    if (!roles.counts[ROLE_OUTPUT])
        return NULL;
    FILE *out = text_begin(&builder);

    for (uint32_t i = 0; i < roles.counts[ROLE_OUTPUT]; i++) {
        struct tensor tensor =
            tensor_describe(op, &roles, (struct tensor_request){.role = ROLE_OUTPUT, .number = i});
        enum snapshot_form form = values_form(subject->run.values, tensor.blob);
        char *text = tensor_text(&tensor);

        fprintf(out, "%s%s%s", i ? "; " : "", text,
                form == SNAPSHOT_VALUES    ? ""
                : form == SNAPSHOT_DIGESTS ? " (digests)"
                                           : " (not kept)");
        free(text);
    }
    return text_end(&builder);
}

static void tabulate_operations(const struct subject *subject, struct selection selection,
                                FILE *out)
{
    static const char *const titles[] = {"id",      "step",       "replay",    "graph",
                                         "node",    "start (us)", "time (us)", "operation",
                                         "outputs", "where"};
    const struct run *run = &subject->run;
    struct table table = TABLE(titles);

    for (uint32_t i = 0; i < selection.count; i++) {
        const struct op *op = selection.ops[i];
        const struct device_time *time = op_device_time(run, op);

        table_add(&table, count_text(op_id(run, op)));
        table_add(&table, count_text(op->step));
        table_add(&table, in_graph(op) ? count_text(op->replay) : NULL);
        table_add(&table, in_graph(op) ? count_text(run->graphs[op->site->graph - 1].id) : NULL);
        table_add(&table, in_graph(op) ? count_text(op->site->node) : NULL);
        table_add(&table, time ? must_format("%.3f", (double)time->start / 1e3) : NULL);
        table_add(&table,
                  time ? must_format("%.3f", (double)(time->end - time->start) / 1e3) : NULL);
        table_add(&table, must_format("%s%s", subject_short_name(subject, op),
                                      launch_of(run, op)->late ? " (late)" : ""));
        table_add(&table, outputs_text(subject, op));
        table_add(&table, whereabouts_text(run, op));
    }
    table_print(&table, out);
}

void list_operations(const struct subject *subject, struct selection selection, bool json,
                     FILE *out)
{
    if (!json) {
        tabulate_operations(subject, selection, out);
        return;
    }
    struct json_list list = json_list_begin(out, "operations");

    for (uint32_t i = 0; i < selection.count; i++)
        json_list_add(&list, describe_operation(subject, selection.ops[i]));
    json_list_end(&list);
}

static void group_add(struct group *group, const struct op *op)
{
    if (group->count++ == 0)
        group->first = op;
    group->last = op;
    group->probed += op->probed && !op->around;
    if (!in_graph(op) || op->replay == group->last_replay)
        return;
    if (group->replays++ == 0)
        group->first_replay = op->replay;
    group->last_replay = op->replay;
}

/* Groups come in the order of their first operations. */
static struct group *gather(const struct run *run, struct selection selection, bool by_graph,
                            uint32_t *count)
{
    struct index_map places = {0};
    struct group *groups = must_alloc(1, sizeof *groups);

    for (uint32_t i = 0; i < selection.count; i++) {
        const struct op *op = selection.ops[i];

        if (by_graph && !in_graph(op))
            continue;
        uint32_t *place =
            index_map_at(&places, by_graph ? run->graphs[op->site->graph - 1].id : op->step);

        if (!*place) {
            groups = must_grow(groups, *count, sizeof *groups);
            *place = ++*count;
        }
        group_add(&groups[*place - 1], op);
    }
    index_map_free(&places);
    return groups;
}

static cJSON *span_json(uint32_t first, uint32_t last)
{
    return first ? json_counts((uint32_t[]){first, last}, 2) : cJSON_CreateNull();
}

static cJSON *step_json(const struct run *run, const struct group *step)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "step", json_count(step->first->step));
    json_put(object, "ids", span_json(op_id(run, step->first), op_id(run, step->last)));
    json_put(object, "operations", json_count(step->count));
    json_put(object, "probed", json_count(step->probed));
    json_put(object, "replays", span_json(step->first_replay, step->last_replay));
    return object;
}

static void add_step_row(struct table *table, const struct run *run, const struct group *step)
{
    table_add(table, count_text(step->first->step));
    table_add(table, span_text(op_id(run, step->first), op_id(run, step->last)));
    table_add(table, count_text(step->count));
    table_add(table, count_text(step->probed));
    table_add(table, step->replays ? span_text(step->first_replay, step->last_replay) : NULL);
}

static cJSON *graph_json(const struct run *run, const struct group *group)
{
    const struct graph *graph = &run->graphs[group->first->site->graph - 1];
    cJSON *object = cJSON_CreateObject();

    json_put(object, "graph", json_count(graph->id));
    json_put(object, "nodes", json_count(graph->node_count));
    json_put(object, "launches", json_count(group->replays));
    json_put(object, "replays", span_json(group->first_replay, group->last_replay));
    json_put(object, "operations", json_count(group->count));
    json_put(object, "probed", json_count(group->probed));
    json_put(object, "concurrent", cJSON_CreateBool(graph->concurrent));
    json_put(object, "unprobed", graph->obstacle ? json_text(graph->obstacle) : cJSON_CreateNull());
    return object;
}

static void add_graph_row(struct table *table, const struct run *run, const struct group *group)
{
    const struct graph *graph = &run->graphs[group->first->site->graph - 1];

    table_add(table, count_text(graph->id));
    table_add(table, count_text(graph->node_count));
    table_add(table, count_text(group->replays));
    table_add(table, span_text(group->first_replay, group->last_replay));
    table_add(table, count_text(group->count));
    table_add(table, count_text(group->probed));
    table_add(table, graph->obstacle     ? must_format("no probes inside: %s", graph->obstacle)
                     : graph->concurrent ? must_format("has branches")
                                         : NULL);
}

static void list_groups(const struct run *run, struct selection selection, bool by_graph, bool json,
                        FILE *out)
{
    static const char *const step_titles[] = {"step", "ids", "operations", "probed", "replays"};
    static const char *const graph_titles[] = {"graph",      "nodes",  "launches", "replays",
                                               "operations", "probed", "note"};
    uint32_t count = 0;
    struct group *groups = gather(run, selection, by_graph, &count);

    if (json) {
        struct json_list list = json_list_begin(out, by_graph ? "graphs" : "steps");

        for (uint32_t i = 0; i < count; i++)
            json_list_add(&list, (by_graph ? graph_json : step_json)(run, &groups[i]));
        json_list_end(&list);
    } else {
        struct table table = by_graph ? TABLE(graph_titles) : TABLE(step_titles);

        for (uint32_t i = 0; i < count; i++)
            (by_graph ? add_graph_row : add_step_row)(&table, run, &groups[i]);
        table_print(&table, out);
    }
    free(groups);
}

void list_steps(const struct subject *subject, struct selection selection, bool json, FILE *out)
{
    list_groups(&subject->run, selection, false, json, out);
}

void list_graphs(const struct subject *subject, struct selection selection, bool json, FILE *out)
{
    list_groups(&subject->run, selection, true, json, out);
}
