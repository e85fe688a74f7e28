/* report/cause/diagnose.h: names a finding's cause, by the rule whose evidence is strongest. */
#pragma once

#include "report/cause/scene.h"

/* What tells one bug from another with the same cause: a buffer, a value or a graph. */
struct diagnosis {
    enum strength strength;
    uint64_t subject;
    bool from_host; /* it rests on bytes that the eager run uploaded or filled in */
};

/* Sets the finding's cause, the others that are possible, its evidence and its origin. With a
 * cause it also replaces the advice. `readings` is by operation of the replay run. */
struct diagnosis diagnose(const struct verdict *verdict, const struct reading *readings,
                          const struct difference *root, struct finding *finding);
