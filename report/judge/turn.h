/* report/judge/turn.h: one eager operation with its partner: what it took in, and how each of its
 * outputs compares. */
#pragma once

#include "report/judge/intake.h"
#include "report/judge/outputs.h"

enum check { CHECK_NONE, CHECK_PARTLY, CHECK_FULLY };

struct output {
    enum write write;
    bool hidden; /* it may have been written, and no probe saw */
    struct spread measured;
    struct comparison comparison;
};

struct turn {
    uint32_t index;
    struct pair pair;
    struct intake intake;
    struct output outputs[MAX_REGIONS];
    bool floats_agree;
    bool agree_noisily;
    bool integers_agree;
    bool differs;
    bool has_output;
    uint32_t first_source;
};

/* For a turn whose pair and intake are set. A copy to the host that has no type gets the one that
 * `written_dtypes` holds for its buffer. */
void turn_compare(struct turn *turn, const struct index_map *written_dtypes);

enum check turn_check(const struct turn *turn);

static inline uint64_t buffer_key(const struct region *region)
{
    return position_key(region->owner) + region->address;
}
