#include "report/cause/diagnose.h"

#include <stdlib.h>

#include "report/cause/rules.h"

/* Among rules whose evidence is equally strong, the first wins: it is the more specific. */
static const struct {
    enum cause cause;
    rule *fit;
} rules[] = {
    {CAUSE_RACE, fit_race},
    {CAUSE_STALE_HOST_SOURCE, fit_stale_host_source},
    {CAUSE_DIRTY_PADDING, fit_dirty_padding},
    {CAUSE_POOL_OVERLAP, fit_pool_overlap},
    {CAUSE_STALE_SWAP, fit_stale_swap},
    {CAUSE_STALE_POINTER, fit_stale_pointer},
    {CAUSE_MISSING_RESET, fit_missing_reset},
    {CAUSE_FREED_MEMORY, fit_freed_memory},
    {CAUSE_FROZEN_RNG, fit_frozen_rng},
    {CAUSE_FROZEN_SHAPE, fit_frozen_shape},
    {CAUSE_NOT_CAPTURED, fit_not_captured},
    {CAUSE_MISSED_UPDATE, fit_missed_update},
    {CAUSE_FROZEN_SCALAR, fit_frozen_scalar},
};

struct candidate {
    enum cause cause;
    struct fit fit;
    const struct lead *lead;
};

static struct candidate best_candidate(const struct scene *scene)
{
    struct candidate best = {.fit = POSSIBLE_FIT};

    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        for (uint32_t n = 0; n <= scene->lead_count; n++) {
            const struct lead *lead = n < scene->lead_count ? &scene->leads[n] : NULL;
            struct fit fit = rules[i].fit(scene, lead);

            if (fit.strength <= best.fit.strength) {
                free(fit.evidence);
                continue;
            }
            free(best.fit.evidence);
            best = (struct candidate){rules[i].cause, fit, lead};
        }
    return best;
}

/* Other readings of the same evidence, and other evidence that is nearly as strong. */
static uint32_t others_that_fit(const struct scene *scene, struct candidate best)
{
    uint32_t others = 0;

    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        for (uint32_t n = 0; rules[i].cause != best.cause && n <= scene->lead_count; n++) {
            const struct lead *lead = n < scene->lead_count ? &scene->leads[n] : NULL;
            struct fit fit = rules[i].fit(scene, lead);
            bool same_evidence = lead == best.lead && (lead || best.fit.strength < STRENGTH_SURE);

            if (fit.strength && (same_evidence || fit.strength + 1 >= best.fit.strength))
                others |= 1U << rules[i].cause;
            free(fit.evidence);
        }
    return others;
}

static uint64_t subject_of(const struct scene *scene, struct candidate best)
{
    if (best.cause == CAUSE_FROZEN_SHAPE || best.cause == CAUSE_DIRTY_PADDING ||
        best.cause == CAUSE_FROZEN_RNG || best.cause == CAUSE_STALE_SWAP)
        return 0;
    if (best.lead)
        return owner_is_buffer(scene->runs.replay, best.lead->read.region)
                   ? best.lead->read.region->owner
                   : best.lead->read.region->address;
    uint64_t bits;

    memcpy(&bits, &scene->scalars.best.eager, sizeof bits);
    return bits;
}

/* The node that wrote the victim's input in both runs, and whose own error went unseen. */
static struct access_to unseen_culprit(const struct scene *scene)
{
    const struct op *victim = scene->pair.eager;

    for (const struct lead *lead = scene->leads; lead < scene->leads + scene->lead_count; lead++)
        if (lead->delivered && lead->twin.op == lead->write.op && in_graph(lead->twin.op) &&
            lead->eager_write.op->partner != NO_OP)
            return lead->eager_write;
    for (const struct op *op = victim;
         scene->eager_span.end && op-- > scene->runs.eager->ops + scene->eager_span.begin;)
        for (uint32_t v = 0; op->partner != NO_OP && v < region_count(victim); v++) {
            const struct region *region = unseen_write_to(op, victim, v);

            if (region)
                return (struct access_to){op, region, region->address};
        }
    return (struct access_to){0};
}

static void advise_without_cause(const struct scene *scene, struct finding *finding)
{
    if (!is_unexplained(scene) || scene->scalars.best.strength != STRENGTH_NONE ||
        !scene->pair.replay->site->args || has_bit(finding->also_possible, CAUSE_FROZEN_RNG))
        return;
    free(finding->advice);
    finding->advice = must_format(
        "Its grid and by-value arguments agree too. Check what it reaches in other ways, and a "
        "warm-up or a replay may have changed: a __device__ or __constant__ variable, a table of "
        "pointers, or a texture.");
}

/* Takes over the candidate's evidence. */
static struct diagnosis conclude(const struct scene *scene, struct candidate best,
                                 struct finding *finding)
{
    finding->also_possible = others_that_fit(scene, best);
    if (best.cause == CAUSE_UNKNOWN) {
        advise_without_cause(scene, finding);
        return (struct diagnosis){0};
    }
    finding->cause = best.cause;
    finding->evidence = best.fit.evidence;
    finding->origin = best.fit.origin ? (struct writer){.op = best.fit.origin, .seen = true}
                      : best.lead     ? best.lead->writer
                                      : (struct writer){0};
    finding->origin_is_eager = best.fit.origin_is_eager;
    finding->graph_launch = best.cause == CAUSE_FROZEN_SHAPE ? scene->launch : NULL;
    free(finding->advice);
    finding->advice =
        must_format("%s", best.fit.advice ? best.fit.advice : usual_fixes[best.cause]);
    return (struct diagnosis){best.fit.strength, subject_of(scene, best),
                              best.lead && best.lead->eager_write.op &&
                                  !reads_other_memory(&best.lead->eager_write)};
}

/* Asks the rules about the writer in the victim's place. */
static struct diagnosis diagnose_writer(const struct verdict *verdict, const struct scene *victims,
                                        struct access_to write, struct difference root,
                                        struct finding *finding)
{
    struct runs runs = verdict->runs;
    struct finding writers = {
        .eager = write.op, .replay = &runs.replay->ops[write.op->partner], .region = write.region};
    struct scene scene;

    root.op = (uint32_t)(write.op - runs.eager->ops);
    root.region = region_index(write.op, write.region);
    writers.inputs = inputs_explain(runs, &root);
    scene_open(verdict, victims->readings, &writers, &root, &scene);
    struct candidate best = best_candidate(&scene);
    char *own = best.fit.evidence;
    struct diagnosis diagnosis = {0};

    if (best.fit.strength >= STRENGTH_LIKELY) {
        best.fit.evidence = must_format("The fault is in its input's writer, %s. %s",
                                        op_phrase(runs.replay, writers.replay).text, own);
        diagnosis = conclude(&scene, best, finding);
        if (!finding->origin.op)
            finding->origin = (struct writer){.op = writers.replay};
    }
    free(own);
    return diagnosis;
}

struct diagnosis diagnose(const struct verdict *verdict, const struct reading *readings,
                          const struct difference *root, struct finding *finding)
{
    struct scene scene;

    scene_open(verdict, readings, finding, root, &scene);
    struct candidate best = best_candidate(&scene);
    struct access_to write =
        best.fit.strength < STRENGTH_LIKELY ? unseen_culprit(&scene) : (struct access_to){0};
    struct diagnosis diagnosis =
        write.op ? diagnose_writer(verdict, &scene, write, *root, finding) : (struct diagnosis){0};

    if (!diagnosis.strength)
        return conclude(&scene, best, finding);
    free(best.fit.evidence);
    return diagnosis;
}
