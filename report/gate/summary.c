#include "report/gate/summary.h"

#include <float.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/gate/canonical.h"
#include "report/gate/environment.h"
#include "report/gate/form.h"
#include "report/gate/members.h"
#include "report/read/names.h"
#include "report/secrets.h"

enum { SUMMARY_SCHEMA = 1 };

static const char *const coverage_keys[] = {
    "compared", "partly",  "unchecked",        "steps",
    "probed",   "replays", "machines_checked", "processes",
};

static cJSON *coverage_of(const struct folder *replay, const cJSON *verdict)
{
    cJSON *coverage = cJSON_CreateObject();
    uint64_t probed = 0;
    uint64_t replays = 0;

    for (size_t i = 0; i < sizeof coverage_keys / sizeof *coverage_keys; i++)
        set_member(coverage, coverage_keys[i],
                   cJSON_CreateNumber(number_at(member(verdict, "coverage"), coverage_keys[i])));
    for (const struct run *run = replay->runs; run < replay->runs + replay->run_count; run++) {
        replays += run->replays;
        for (uint32_t i = 0; i < run->op_count; i++)
            probed += run->ops[i].probed;
    }
    set_member(coverage, "probed", cJSON_CreateNumber((double)probed));
    set_member(coverage, "replays", cJSON_CreateNumber((double)replays));
    set_member(coverage, "machines_checked",
               cJSON_CreateNumber(number_at(verdict, "machines_checked")));
    set_member(coverage, "processes", cJSON_CreateNumber(replay->run_count));
    return coverage;
}

static const char *node_name(const struct run *run, const struct graph *graph, uint32_t node)
{
    return graph->sites[node] ? op_name(run, &(struct op){.site = graph->sites[node]}) : NULL;
}

/* The same in whatever order the driver lists the nodes. */
static uint64_t hash_of_nodes(const struct run *run, const struct graph *graph)
{
    uint64_t sum = 0;

    for (uint32_t node = 0; node < graph->node_count; node++) {
        const char *name = node_name(run, graph, node);

        sum += name ? XXH3_64bits(name, strlen(name)) : 0;
    }
    return sum;
}

static void count_nodes(cJSON *counts, const struct run *run, const struct graph *graph)
{
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (!graph->sites[node])
            continue;
        char *brief = short_name(node_name(run, graph, node));
        char *name = printable(brief);

        set_member(counts, name, cJSON_CreateNumber(number_at(counts, name) + 1));
        free(name);
        free(brief);
    }
}

/* Graphs with the same nodes count once in a process, however often it captures them. */
static void count_graph_nodes(cJSON *counts, const struct run *run)
{
    uint64_t *seen = NULL;
    size_t seen_count = 0;

    for (const struct graph *graph = run->graphs; graph < run->graphs + run->graph_count; graph++) {
        uint64_t hash = hash_of_nodes(run, graph);
        size_t i = 0;

        while (i < seen_count && seen[i] != hash)
            i++;
        if (i == seen_count && graph->launch_count) {
            *APPEND(seen, seen_count) = hash;
            count_nodes(counts, run, graph);
        }
    }
    free(seen);
}

/* A sum, since threads and processes come in any order. */
static uint64_t hash_of_host_reads(const struct folder *folder)
{
    uint64_t sum = 0;

    for (const struct run *run = folder->runs; run < folder->runs + folder->run_count; run++)
        for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
            if (op_kind(op) == OP_DOWNLOAD && region_count(op) && op->seen)
                sum += XXH3_64bits(&op->seen->hash, sizeof op->seen->hash);
    return sum;
}

/* Three digits keep the file still from night to night. */
static double rounded(double error)
{
    char text[32];

    snprintf(text, sizeof text, "%.3g", error);
    return strtod(text, NULL);
}

/* A baseline is committed, and then read by more people than a suite's author may think of. */
static cJSON *command_json(const char *command)
{
    return json_without_secret(&(struct secret_scan){0}, command);
}

cJSON *summary_of(const struct trial *trial, const struct job *job, const cJSON *verdict)
{
    const struct folder *replay = &trial->probed.folders[RUN_REPLAY];
    const struct folder *reference = job->eager ? &trial->probed.folders[RUN_EAGER] : replay;
    cJSON *summary = cJSON_CreateObject();

    json_put(summary, "schema", cJSON_CreateNumber(SUMMARY_SCHEMA));
    json_put(summary, "verdict", json_text(text_at(verdict, "verdict")));
    json_put(
        summary, "largest_error",
        cJSON_CreateNumber(rounded(number_at(member(verdict, "largest_error"), "max_rel_err"))));
    json_put(summary, "host_reads", json_hex(hash_of_host_reads(reference)));
    json_put(summary, "coverage", coverage_of(replay, verdict));
    cJSON *nodes = json_put(summary, "graph_nodes", cJSON_CreateObject());
    cJSON *environment = json_put(summary, "environment", environment_of(replay));

    for (uint32_t i = 0; i < replay->run_count; i++)
        count_graph_nodes(nodes, &replay->runs[i]);
    if (job->eager)
        json_put(environment, "eager command", command_json(job->eager));
    json_put(environment, "replay command", command_json(job->replay));
    json_put(environment, "PyTorch adapter",
             json_text(field_flag(verdict, "adapter") ? "attached" : "not attached"));
    sort_keys(nodes);
    sort_keys(environment);
    return summary;
}

void summary_check(struct json_source *source)
{
    const cJSON *root = source->root;

    if (!form_open(source, "a baseline", SUMMARY_SCHEMA,
                   "schema verdict largest_error host_reads coverage graph_nodes environment"))
        return;
    const cJSON *coverage = form_table(source, form_require(source, root, "coverage"));

    form_text(source, form_require(source, root, "verdict"));
    form_text(source, form_require(source, root, "host_reads"));
    form_number(source, form_require(source, root, "largest_error"), 0, DBL_MAX, 0);
    for (size_t i = 0; i < sizeof coverage_keys / sizeof *coverage_keys; i++)
        form_count(source, form_require(source, coverage, coverage_keys[i]), 0, MAX_COUNT);
    foreach (item, form_table(source, form_require(source, root, "graph_nodes")))
        form_count(source, item, 1, MAX_COUNT);
    foreach (item, form_table(source, form_require(source, root, "environment")))
        form_text(source, item);
}
