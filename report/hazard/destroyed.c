/* report/hazard/destroyed.c: a node's module, library or event is gone. */
#include "report/hazard/rules.h"
#include "report/hazard/words.h"
#include "report/read/alloc.h"

static void check(struct survey *survey, uint32_t graph, uint32_t need, const struct site *site,
                  const char *name)
{
    const struct release *release = release_of_need(&survey->run->releases, need);
    struct graph_hazard *hazard =
        release ? hazard_expose(
                      survey, (struct exposure){HAZARD_DESTROYED, release, graph, site, name, NULL})
                : NULL;

    if (!hazard)
        return;
    hazard_explain(hazard,
                   must_format("Its %s was %s %s.", release_kind_names[release->kind],
                               site ? "unloaded" : "destroyed",
                               release_words(survey->run, release).text),
                   site ? "Keep the code loaded for as long as the graph is launched, or capture "
                          "the graph again after loading it anew."
                        : "Destroy the event after the graph, or give the node another one first.");
}

void find_destroyed_resources(struct survey *survey)
{
    const struct run *run = survey->run;

    for (uint32_t i = 0; i < run->site_count; i++)
        if (run->sites[i]->graph && run->sites[i]->op.kind == OP_KERNEL)
            check(survey, run->sites[i]->graph - 1, run->sites[i]->need, run->sites[i], NULL);
    for (uint32_t g = 0; g < run->graph_count; g++)
        for (uint32_t i = 0; i < run->graphs[g].event_count; i++) {
            struct event_node node = run->graphs[g].events[i];

            check(survey, g, node.need, NULL, node.waits ? "event wait" : "event record");
        }
}
