/* report/cause/rules.h: one rule for each cause, each in the file of its name. A rule is asked
 * about each lead in turn, and then about the launch itself, with a `lead` of NULL. */
#pragma once

#include <inttypes.h>

#include "report/cause/phrases.h"
#include "report/read/alloc.h"

struct fit {
    enum strength strength;
    char *evidence;          /* for the caller to free; a fit that is only possible has none */
    const struct op *origin; /* NULL for the lead's last writer, if any */
    bool origin_is_eager;
    const char *advice; /* NULL for the cause's usual fix */
};

#define NO_FIT ((struct fit){0})
#define POSSIBLE_FIT ((struct fit){.strength = STRENGTH_POSSIBLE})

typedef struct fit rule(const struct scene *scene, const struct lead *lead);

rule fit_dirty_padding, fit_freed_memory, fit_frozen_rng, fit_frozen_scalar, fit_frozen_shape,
    fit_missed_update, fit_missing_reset, fit_not_captured, fit_pool_overlap, fit_race,
    fit_stale_host_source, fit_stale_pointer, fit_stale_swap;

/* Whether the memory that is read and its last writer's are known to be different buffers. */
static inline bool has_changed_hands(const struct lead *lead)
{
    return lead->write.op && lead->write.region->owner != lead->read.region->owner;
}

/* For a lead whose bytes went elsewhere. */
static inline bool moves_within_one_buffer(const struct scene *scene, const struct lead *lead)
{
    return lead->twin.region->owner == lead->read.region->owner &&
           owner_is_buffer(scene->runs.replay, lead->read.region);
}
