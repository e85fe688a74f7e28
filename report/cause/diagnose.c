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

struct diagnosis diagnose(const struct verdict *verdict, const struct reading *readings,
                          const struct difference *root, struct finding *finding)
{
    struct scene scene;

    scene_open(verdict, readings, finding, root, &scene);
    struct candidate best = best_candidate(&scene);

    finding->also_possible = others_that_fit(&scene, best);
    if (best.cause == CAUSE_UNKNOWN)
        return (struct diagnosis){0};
    finding->cause = best.cause;
    finding->evidence = best.fit.evidence;
    finding->origin = best.fit.origin ? (struct writer){.op = best.fit.origin, .seen = true}
                      : best.lead     ? best.lead->writer
                                      : (struct writer){0};
    finding->origin_is_eager = best.fit.origin_is_eager;
    finding->graph_launch = best.cause == CAUSE_FROZEN_SHAPE ? scene.launch : NULL;
    free(finding->advice);
    finding->advice =
        must_format("%s", best.fit.advice ? best.fit.advice : usual_fixes[best.cause]);
    return (struct diagnosis){best.fit.strength, subject_of(&scene, best)};
}
