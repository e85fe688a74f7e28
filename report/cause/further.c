#include "report/cause/further.h"

#include <stdlib.h>

#include "report/judge/excuses.h"
#include "report/read/alloc.h"
#include "report/read/graphs.h"

/* These keep the search short beside the comparison itself. */
enum { STEPS_FURTHER = 32, MOST_FURTHER = 4, MOST_TRIED = 32 };

/* For each difference, the first copy to the host that it reaches, as an eager operation plus 1. */
static uint32_t *find_host_reads(const struct run *eager, const struct trail *trail)
{
    uint32_t *reads = must_alloc(trail->count, sizeof *reads);

    for (uint32_t i = trail->count; i-- > 0;) {
        const struct difference *difference = &trail->differences[i];

        if (difference->kind == DIFFERENCE_SEEN && difference->comparison.doubt == DOUBT_NONE &&
            op_kind(&eager->ops[difference->op]) == OP_DOWNLOAD)
            reads[i] = difference->op + 1;
        for (uint32_t s = 0; reads[i] && s < difference->source_count; s++) {
            const struct link *link = &trail->sources[difference->first_source + s];
            uint32_t *source = &reads[link->difference];

            if (link->carries && link->direct && (!*source || reads[i] < *source))
                *source = reads[i];
        }
    }
    return reads;
}

/* A certain difference that lasts, and that no earlier one leads to. */
static bool starts_a_trail(const struct trail *trail, const struct difference *difference)
{
    for (uint32_t s = 0; s < difference->source_count; s++)
        if (trail->sources[difference->first_source + s].direct)
            return false;
    return difference->kind == DIFFERENCE_SEEN && difference->comparison.doubt == DOUBT_NONE &&
           !difference->healed;
}

/* An earlier bug cannot have spoilt what the host sends, so a second one shows there even in an
 * operation that the first has reached. */
static bool has_wrong_upload(struct runs runs, const struct difference *difference)
{
    struct pair pair;

    if (difference->kind != DIFFERENCE_SEEN || difference->comparison.doubt != DOUBT_NONE)
        return false;
    pair_open(runs, difference->op, &pair);
    for (uint32_t r = 0; pair.replay && r < region_count(pair.eager); r++) {
        uint32_t writer = pair.eager->seen[r].writer;

        if (writer != NO_OP && op_kind(&runs.eager->ops[writer]) == OP_UPLOAD &&
            pair.counterpart[r] != NO_REGION &&
            !pair_written_by_partners(&pair, r, (uint32_t)pair.counterpart[r]) &&
            input_explain(&pair, r, difference).state == INPUTS_DIFFER)
            return true;
    }
    return false;
}

static bool is_same_place(const struct run *run, const struct op *a, const struct op *b)
{
    if (in_graph(a) && in_graph(b) && node_key(run, a->site) == node_key(run, b->site))
        return true;
    /* Each layer of a model, and each graph of it, has the same line. */
    return strcmp(op_name(run, a), op_name(run, b)) == 0 &&
           a->site->label.source == b->site->label.source;
}

/* One line binds many inputs anew at once, as in loading a checkpoint. */
static bool are_rebound_together(const struct finding *a, const struct finding *b)
{
    return a->cause == CAUSE_STALE_POINTER && b->cause == CAUSE_STALE_POINTER && a->origin.op &&
           b->origin.op && a->origin.op->site->label.source &&
           a->origin.op->site->label.source == b->origin.op->site->label.source &&
           a->origin.op->step == b->origin.op->step;
}

/* What is left of the first bug may pass for rounding, and still flip a choice. */
static bool may_be_a_flipped_choice(const struct finding *finding)
{
    return finding->inputs.state == INPUTS_ROUNDED && !dtype_is_float(finding->comparison.dtype);
}

static bool repeats_a_finding(const struct verdict *verdict, const struct diagnosis *diagnoses,
                              const struct finding *finding)
{
    uint32_t count = finding_count(verdict);

    for (uint32_t n = 0; n < count; n++) {
        const struct finding *known = nth_finding(verdict, n);
        bool related = known->cause == finding->cause || known->cause == CAUSE_UNKNOWN ||
                       has_bit(known->also_possible, finding->cause) ||
                       has_bit(finding->also_possible, known->cause);

        if (known->replay->site == finding->replay->site ||
            (known->origin.op && known->origin.op == finding->origin.op) ||
            are_rebound_together(known, finding) ||
            (related && (diagnoses[n].subject == diagnoses[count].subject ||
                         is_same_place(verdict->runs.replay, known->replay, finding->replay))))
            return true;
    }
    return false;
}

/* A write that goes to the wrong place spoils bytes that the eager run left alone, and the trail
 * follows only those that it wrote. */
static bool blames_a_victim(struct runs runs, const struct reading *readings,
                            const struct finding *finding)
{
    return finding->origin.op && !finding->origin_is_eager &&
           readings[finding->origin.op - runs.replay->ops].agreement == DIFFERENT;
}

/* Once the host has read something wrong, what it sends and launches may follow from that. */
static bool host_has_strayed(const struct verdict *verdict, const struct difference *difference)
{
    const struct op *eager = &verdict->runs.eager->ops[difference->op];

    return op_kind(eager) == OP_UPLOAD && eager->partner != NO_OP &&
           !in_graph(&verdict->runs.replay->ops[eager->partner]) &&
           eager->step > verdict->finding.consequence_step;
}

void further_find(struct verdict *verdict, struct examination *examination, struct diagnosis first)
{
    struct runs runs = verdict->runs;
    struct trail *trail = &examination->survival.trail;
    struct diagnosis diagnoses[MOST_FURTHER + 1] = {first};
    struct reading *readings = NULL;
    struct index_map tried = {0};

    examine_further(examination, verdict->finding.consequence_step + STEPS_FURTHER);
    readings_keep(examination, &readings);
    trail_spread_back(trail);
    uint32_t *host_reads = find_host_reads(runs.eager, trail);

    for (uint32_t i = 0;
         i < trail->count && verdict->further_count < MOST_FURTHER && tried.used < MOST_TRIED;
         i++) {
        const struct difference *root = &trail->differences[i];

        if (host_has_strayed(verdict, root))
            break;
        if (!host_reads[i] || &runs.eager->ops[root->op] <= verdict->finding.eager ||
            index_map_get(&tried, root->habit))
            continue;
        bool starts = starts_a_trail(trail, root);

        if (!starts && !has_wrong_upload(runs, root))
            continue;
        *index_map_at(&tried, root->habit) = 1;
        struct finding finding = finding_for(
            runs, trail, (struct survivor){i, host_reads[i] - 1, CONSEQUENCE_HOST_READ});
        struct diagnosis *diagnosis = &diagnoses[finding_count(verdict)];

        *diagnosis = diagnose(verdict, readings, root, &finding);
        if (diagnosis->strength >= STRENGTH_LIKELY && (starts || diagnosis->from_host) &&
            !blames_a_victim(runs, readings, &finding) && !may_be_a_flipped_choice(&finding) &&
            !repeats_a_finding(verdict, diagnoses, &finding))
            *APPEND(verdict->further, verdict->further_count) = finding;
        else
            finding_free(&finding);
    }
    index_map_free(&tried);
    free(host_reads);
    free(readings);
}

bool further_find_beside_tie(struct verdict *verdict, struct examination *examination)
{
    struct runs runs = verdict->runs;
    struct trail *trail = &examination->survival.trail;
    struct reading *readings = NULL;
    bool found = false;

    examine_further(examination, verdict->finding.consequence_step);
    readings_keep(examination, &readings);
    trail_spread_back(trail);
    uint32_t *host_reads = find_host_reads(runs.eager, trail);

    for (uint32_t i = 0, tried = 0; !found && i < trail->count && tried < MOST_TRIED; i++) {
        const struct difference *root = &trail->differences[i];

        if (!host_reads[i] || !starts_a_trail(trail, root))
            continue;
        struct survivor survivor = {i, host_reads[i] - 1, CONSEQUENCE_HOST_READ};
        struct finding finding = finding_for(runs, trail, survivor);
        struct obstacle excuse = find_excuse(runs, &finding, false);

        tried++;
        found = !excuse.reason &&
                diagnose(verdict, readings, root, &finding).strength >= STRENGTH_LIKELY;
        if (found)
            examination->survival.survivor = survivor;
        free(excuse.reason);
        free(excuse.advice);
        finding_free(&finding);
    }
    free(host_reads);
    free(readings);
    return found;
}
