#include "report/gate/trial_output.h"

#include <stdlib.h>

#include "report/gate/members.h"
#include "report/render/layout.h"

#define PROBE_EFFECT "probe-effect"
#define ADVICE                                                                                     \
    "Probes change how a graph's branches overlap, so the result depends on their timing. Look "   \
    "for two nodes that use the same memory with no edge between them, and join their streams "    \
    "before the later one."

static cJSON *ruling_json(const struct ruling *ruling)
{
    struct text_builder builder;
    bool printed = render_json(ruling, text_begin(&builder));
    char *text = text_end(&builder);
    cJSON *object = printed ? cJSON_Parse(text) : NULL;

    free(text);
    if (!object)
        out_of_memory();
    return object;
}

/* In that comparison the probed replay run stood in for the eager one, and no input was seen. */
static cJSON *probe_effect_json(const cJSON *divergence)
{
    static const char *const kept[] = {
        "id",          "step",   "replay",   "op",        "short_op", "in_graph",
        "range",       "source", "elements", "differing", "dtype",    "max_rel_err",
        "worst_index", "rank",   "device",   "report",
    };
    cJSON *finding = cJSON_CreateObject();

    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        json_put(finding, kept[i], copy_of(member(divergence, kept[i])));
    json_put(finding, "probed_value", copy_of(member(divergence, "eager_value")));
    json_put(finding, "unprobed_value", copy_of(member(divergence, "replay_value")));
    json_put(finding, "cause", json_text(PROBE_EFFECT));
    json_put(json_put(finding, "also_possible", cJSON_CreateArray()), NULL, json_text("race"));
    json_put(finding, "origin", cJSON_CreateNull());
    json_put(finding, "advice", json_text(ADVICE));
    return finding;
}

static bool has_alike(const cJSON *findings, const cJSON *finding)
{
    static const char *const keys[] = {"cause", "op", "machine"};

    foreach (other, findings) {
        bool alike = number_at(other, "rank") == number_at(finding, "rank");

        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
            alike &= strcmp(text_at(other, keys[i]), text_at(finding, keys[i])) == 0;
        if (alike)
            return true;
    }
    return false;
}

/* A list, for the caller to delete. Later differences follow from the first. */
static cJSON *unprobed_findings(const struct trial *trial, const cJSON *probed)
{
    cJSON *found = cJSON_CreateArray();
    const struct ruling *ruling = &trial->unprobed.ruling;
    cJSON *unprobed = is_finding(ruling->outcome) ? ruling_json(ruling) : NULL;
    const cJSON *findings = member(unprobed, "findings");

    foreach (finding, findings) {
        cJSON *added = NULL;

        if (ruling->outcome == OUTCOME_DIVERGED && finding == findings->child)
            added = probe_effect_json(finding);
        else if (!member(finding, "differing") && !has_alike(member(probed, "findings"), finding))
            added = copy_of(finding);
        if (added)
            set_member(json_put(found, NULL, added), "run", json_text("trace"));
    }
    cJSON_Delete(unprobed);
    return found;
}

cJSON *trial_json(const struct trial *trial)
{
    cJSON *verdict = ruling_json(&trial->probed.ruling);
    cJSON *found = unprobed_findings(trial, verdict);

    cJSON_ReplaceItemInObjectCaseSensitive(verdict, "verdict",
                                           json_text(outcome_names[trial_outcome(trial)]));
    foreach (finding, found)
        json_put(cJSON_GetObjectItemCaseSensitive(verdict, "findings"), NULL, copy_of(finding));
    cJSON_Delete(found);
    return verdict;
}

static char *value_text(const cJSON *value)
{
    return cJSON_IsString(value) ? must_format("%s", value->valuestring)
                                 : must_format("%.10g", cJSON_GetNumberValue(value));
}

static void print_probe_effect(FILE *out, const cJSON *finding)
{
    print_headline(out, outcome_names[OUTCOME_HAZARD],
                   must_format("probing changed what the host read, first in step %.0f (after "
                               "replay %.0f)",
                               number_at(finding, "step"), number_at(finding, "replay")));
    print_item(out, "output",
               must_format("%.0f of %.0f elements differ between the replay runs with and without "
                           "probes (%s)",
                           number_at(finding, "differing"), number_at(finding, "elements"),
                           text_at(finding, "dtype")));
    if (!cJSON_IsNull(member(finding, "probed_value"))) {
        char *probed = value_text(member(finding, "probed_value"));
        char *unprobed = value_text(member(finding, "unprobed_value"));

        print_item(out, "largest",
                   must_format("at index %.0f: %s with probes, %s without",
                               number_at(finding, "worst_index"), probed, unprobed));
        free(probed);
        free(unprobed);
    }
    print_item(out, "next", must_format(ADVICE));
    print_item(
        out, "report",
        must_format("%s, operation %.0f", text_at(finding, "report"), number_at(finding, "id")));
}

char *trial_text(const struct trial *trial)
{
    const struct ruling *probed = &trial->probed.ruling;
    cJSON *verdict = ruling_json(probed);
    cJSON *found = unprobed_findings(trial, verdict);
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    if (!found->child || is_finding(probed->outcome))
        render_text(probed, out);
    if (strcmp(text_at(found->child, "cause"), PROBE_EFFECT) == 0) {
        print_probe_effect(out, found->child);
    } else if (found->child) {
        render_text(&trial->unprobed.ruling, out);
        print_item(out, "note", must_format("only the replay run without probes showed this"));
    }
    cJSON_Delete(found);
    cJSON_Delete(verdict);
    return text_end(&builder);
}
