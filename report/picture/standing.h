/* report/picture/standing.h: how each operation of the replay run came out of the comparison. */
#pragma once

#include "report/judge/verdict.h"

/* In rising order of what a chart must not lose. */
enum standing {
    STANDING_NOT_REACHED, /* the comparison had stopped */
    STANDING_UNPAIRED,
    STANDING_NO_OUTPUT,
    STANDING_UNCHECKED,
    STANDING_EQUAL,
    STANDING_ROUNDING,
    STANDING_DIFFERS,
    STANDING_COUNT
};

extern const char *const standing_names[STANDING_COUNT];

struct outturn {
    enum standing standing;
    float error; /* as a reading's */
    bool partly;
};

/* One for each operation, for the caller to free. */
struct outturn *outturns_of(const struct verdict *verdict);

/* The findings, or else the difference that left the verdict inconclusive, if one did. */
static inline uint32_t shown_finding_count(const struct verdict *verdict)
{
    return verdict->outcome == OUTCOME_INCONCLUSIVE ? verdict->finding.eager != NULL
                                                    : finding_count(verdict);
}
