/* report/judge/seeds.h: tells two runs with other seeds from a graph whose generator is stuck. */
#pragma once

#include "report/judge/verdict.h"

struct other_seed {
    const struct op *writer; /* of the replay's word; NULL if the seeds are not known to differ */
    uint64_t eager;
    uint64_t replay;
    bool replay_known; /* else only its digest was kept */
};

/* Under capture, a generator's state moves from the kernel's arguments to words on the device. This
 * finds a first draw for which the host set such a word to another value than the eager run passed,
 * and went on to advance the state for the next. */
struct other_seed find_other_seed(struct runs runs, const struct finding *finding);
