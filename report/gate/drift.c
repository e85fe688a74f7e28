#include "report/gate/drift.h"

#include <stdlib.h>

#include "report/gate/members.h"

void add_regression(cJSON *result, const char *kind, char *text)
{
    cJSON *regression = json_put(cJSON_GetObjectItemCaseSensitive(result, "regressions"), NULL,
                                 cJSON_CreateObject());

    json_put(regression, "kind", json_text(kind));
    json_put(regression, "text", json_text(text));
    free(text);
}

void add_sentence(cJSON *result, const char *list, char *text)
{
    json_put(cJSON_GetObjectItemCaseSensitive(result, list), NULL, json_text(text));
    free(text);
}

/* Then its error and some of its coverage are of the run's first part only. */
static bool was_cut_short(const cJSON *summary)
{
    return strcmp(text_at(summary, "verdict"), outcome_names[OUTCOME_DIVERGED]) == 0;
}

static void compare_error(const cJSON *before, const cJSON *now, struct margins margins,
                          cJSON *result)
{
    double old = number_at(before, "largest_error");
    double error = number_at(now, "largest_error");

    if (error > old * margins.error_factor && error > margins.error_floor)
        add_regression(
            result, "error",
            must_format("the largest relative error rose from %.3g to %.3g", old, error));
}

static double share_of(const cJSON *coverage, const char *key)
{
    double total = number_at(coverage, "compared") + number_at(coverage, "partly") +
                   number_at(coverage, "unchecked");

    return total > 0 ? number_at(coverage, key) / total : 0;
}

static bool fell(const cJSON *before, const cJSON *now, const char *key, const char *what,
                 double drop, cJSON *result)
{
    bool has_fallen = number_at(now, key) < number_at(before, key) * (1 - drop);

    if (has_fallen)
        add_regression(result, "coverage",
                       must_format("%s fell from %.0f to %.0f", what, number_at(before, key),
                                   number_at(now, key)));
    return has_fallen;
}

static void compare_coverage(const cJSON *old_summary, const cJSON *summary, double drop,
                             cJSON *result)
{
    const cJSON *before = member(old_summary, "coverage");
    const cJSON *now = member(summary, "coverage");

    fell(before, now, "processes", "the processes with GPU work", 0, result);
    fell(before, now, "machines_checked", "the phase machines that checked something", 0, result);
    fell(before, now, "replays", "the graph launches", drop, result);
    if (fell(before, now, "probed", "the probed operations", drop, result) ||
        (was_cut_short(summary) && !was_cut_short(old_summary)) ||
        fell(before, now, "compared", "the operations compared", drop, result) ||
        was_cut_short(summary) != was_cut_short(old_summary))
        return;
    if (share_of(now, "compared") < share_of(before, "compared") - drop)
        add_regression(result, "coverage",
                       must_format("the share of operations compared fell from %.1f%% to %.1f%%",
                                   100 * share_of(before, "compared"),
                                   100 * share_of(now, "compared")));
    else if (share_of(now, "unchecked") > share_of(before, "unchecked") + drop)
        add_regression(result, "coverage",
                       must_format("the share of unchecked operations rose from %.1f%% to %.1f%%",
                                   100 * share_of(before, "unchecked"),
                                   100 * share_of(now, "unchecked")));
}

static void compare_nodes(const cJSON *before, const cJSON *now, cJSON *result)
{
    foreach (old, before)
        if (number_at(now, old->string) < old->valuedouble)
            add_regression(result, "left-graph",
                           must_format("%s left a graph: its nodes went from %.0f to %.0f",
                                       old->string, old->valuedouble, number_at(now, old->string)));
    foreach (node, now)
        if (number_at(before, node->string) < node->valuedouble)
            add_regression(result, "joined-graph",
                           must_format("%s joined a graph: its nodes went from %.0f to %.0f",
                                       node->string, number_at(before, node->string),
                                       node->valuedouble));
}

static void note_change(const cJSON *before, const cJSON *now, const char *name, cJSON *result)
{
    if (strcmp(text_at(before, name), text_at(now, name)) == 0)
        return;
    cJSON *change = json_put(cJSON_GetObjectItemCaseSensitive(result, "environment"), NULL,
                             cJSON_CreateObject());

    json_put(change, "name", json_text(name));
    json_put(change, "before", copy_of(member(before, name)));
    json_put(change, "now", copy_of(member(now, name)));
}

static void compare_environment(const cJSON *before, const cJSON *now, cJSON *result)
{
    foreach (item, now)
        note_change(before, now, item->string, result);
    foreach (item, before)
        if (!member(now, item->string))
            note_change(before, now, item->string, result);
}

void drift_describe(const cJSON *before, const cJSON *now, struct margins margins, cJSON *result)
{
    compare_error(before, now, margins, result);
    compare_coverage(before, now, margins.coverage_drop, result);
    compare_nodes(member(before, "graph_nodes"), member(now, "graph_nodes"), result);
    compare_environment(member(before, "environment"), member(now, "environment"), result);
    if (strcmp(text_at(before, "host_reads"), text_at(now, "host_reads")) != 0)
        add_sentence(result, "notes",
                     must_format("what the host read is not bit for bit the baseline's"));
    if (was_cut_short(before) && !was_cut_short(now))
        add_sentence(result, "notes",
                     must_format("the baseline stops at a finding that is gone; update it"));
}
