#include "report/hazard/ruling.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/hazard/rules.h"
#include "report/judge/notes.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"
#include "report/read/names.h"

static struct span extent_of(const struct run *run, const struct op *op,
                             const struct region *region)
{
    return in_graph(op) ? graph_extent(&run->graphs[op->site->graph - 1], region)
                        : region_span(region);
}

/* Without probes, no bytes lead from a wrong copy to the host back to a node. */
static const struct graph_hazard *hazard_in_force(const struct graph_hazards *hazards,
                                                  const struct finding *finding)
{
    uint32_t replay = finding->replay->replay;

    if (finding->cause != CAUSE_UNKNOWN || op_kind(finding->replay) != OP_DOWNLOAD ||
        finding->inputs.replay_writer.seen)
        return NULL;
    for (uint32_t i = 0; i < hazards->finding_count; i++)
        if (hazards->items[i].replay <= replay && replay <= hazards->items[i].last_replay)
            return &hazards->items[i];
    return NULL;
}

static const struct graph_hazard *hazard_behind(const struct verdict *verdict,
                                                const struct finding *finding)
{
    const struct inputs *inputs = &finding->inputs;
    struct span bytes = {0, 0};

    if (inputs->state == INPUTS_DIFFER && inputs->replay_region)
        bytes = extent_of(verdict->runs.replay, finding->replay, inputs->replay_region);
    const struct graph_hazard *hazard = hazard_on(&verdict->graph_hazards, finding->replay, bytes);

    return hazard ? hazard : hazard_in_force(&verdict->graph_hazards, finding);
}

/* A hazard has a node in its graph's first launch, and the victim may be in a later one. */
static const struct op *origin_beside(const struct graph_hazard *hazard, const struct op *victim)
{
    const struct op *origin = hazard->origin;

    return in_graph(origin) && origin->site->graph == victim->site->graph
               ? op_of_node(hazard->run, launch_of(hazard->run, victim), origin->site)
               : origin;
}

/* A doubtful hazard yields to any cause that the values show. */
static void name_cause(struct verdict *verdict, struct finding *finding)
{
    const struct graph_hazard *hazard = hazard_behind(verdict, finding);

    if (!hazard)
        return;
    enum cause cause = hazard_cause(hazard);

    if (hazard->doubt && finding->cause != CAUSE_UNKNOWN && finding->cause != cause) {
        finding->also_possible |= 1U << cause;
        return;
    }
    if (finding->cause != cause || !finding->evidence) {
        if (finding->cause != CAUSE_UNKNOWN)
            finding->also_possible |= 1U << finding->cause;
        finding->also_possible &= ~(1U << cause);
        finding->cause = cause;
        finding->graph_launch = NULL;
    }
    if (hazard->origin && hazard->origin->site != finding->replay->site &&
        (!finding->origin.op || finding->origin.op->site != hazard->origin->site)) {
        finding->origin =
            (struct writer){.op = origin_beside(hazard, finding->replay), .seen = true};
        finding->origin_is_eager = false;
    }
    char *name = short_name(hazard->name);
    bool is_its_own = hazard->op && hazard->op->site == finding->replay->site;

    free(finding->evidence);
    free(finding->advice);
    finding->evidence = is_its_own ? must_format("%s", hazard->evidence)
                                   : must_format("It goes back to %s. %s", name, hazard->evidence);
    finding->advice = must_format("%s", hazard->advice);
    free(name);
    hazards_withdraw(&verdict->graph_hazards, hazard);
}

static bool repeats_a_hazard(const struct verdict *verdict, uint32_t number)
{
    const struct graph_hazard *own = hazard_behind(verdict, nth_finding(verdict, number));

    for (uint32_t n = 0; own && !own->doubt && n < number; n++) {
        const struct graph_hazard *known = hazard_behind(verdict, nth_finding(verdict, n));

        if (known && known->kind == own->kind && known->family == own->family)
            return true;
    }
    return false;
}

static void fold_findings_of_one_hazard(struct verdict *verdict)
{
    for (uint32_t i = verdict->further_count; i-- > 0;)
        if (repeats_a_hazard(verdict, i + 1)) {
            finding_free(&verdict->further[i]);
            memmove(&verdict->further[i], &verdict->further[i + 1],
                    (--verdict->further_count - i) * sizeof *verdict->further);
        }
}

static void note_doubts(struct verdict *verdict)
{
    const struct graph_hazards *hazards = &verdict->graph_hazards;
    bool noted[HAZARD_KIND_COUNT] = {0};

    for (uint32_t i = 0; i < hazards->count; i++) {
        const struct graph_hazard *hazard = &hazards->items[i];

        if (!hazard->doubt || hazard->is_usual || hazard->folded || noted[hazard->kind])
            continue;
        char *name = short_name(hazard->name);

        noted[hazard->kind] = true;
        notes_add(verdict,
                  must_format("%s in replay %" PRIu32 " is not counted as a hazard, as %s. %s",
                              name, hazard->replay, hazard->doubt, hazard->evidence));
        free(name);
    }
}

void hazards_judge(struct verdict *verdict)
{
    struct runs runs = verdict->runs;

    verdict->graph_hazards = hazards_find(runs.replay, is_alone(runs) ? NULL : runs.eager);
    fold_findings_of_one_hazard(verdict);
    for (uint32_t n = 0; n < finding_count(verdict); n++)
        name_cause(verdict, n ? &verdict->further[n - 1] : &verdict->finding);
    note_doubts(verdict);
}
