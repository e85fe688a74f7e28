#include "report/picture/probe_effect.h"

#include <stdlib.h>

#include "report/gate/members.h"
#include "report/judge/verdict.h"
#include "report/render/layout.h"
#include "report/render/render.h"

#define ADVICE                                                                                     \
    "Probes change how a graph's branches overlap, so the result depends on their timing. Look "   \
    "for two nodes that use the same memory with no edge between them, and join their streams "    \
    "before the later one."

/* In that comparison the probed replay run stood in for the eager one, and no input was seen. */
cJSON *probe_effect_json(const cJSON *divergence)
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

static char *value_text(const cJSON *value)
{
    return cJSON_IsString(value) ? must_format("%s", value->valuestring)
                                 : must_format("%.10g", cJSON_GetNumberValue(value));
}

void probe_effect_print(FILE *out, const cJSON *finding)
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
