/* report/judge/examine.h: goes through the aligned runs in order, carrying noise and differences
 * from writers to readers, and stops at the first difference that survives. */
#pragma once

#include "report/judge/readings.h"

/* The largest error in an output that agrees. */
struct largest_error {
    uint32_t op; /* NO_OP while all are bit for bit the same */
    struct comparison comparison;
};

struct examination {
    struct examiner *examiner; /* what it takes to go on */
    struct survival survival;
    enum check *checks;       /* by eager operation from `first`, up to `examined` */
    struct reading *readings; /* likewise */
    uint32_t first;
    uint32_t examined;
    struct largest_error largest;
    uint64_t elements;
    uint64_t rounded_outputs;
    double worst_rounding; /* as a scaled error */
    uint64_t digest_outputs;
    uint64_t inferred_outputs;
};

void examine(struct runs runs, struct tolerance tolerance, struct examination *examination);

/* The same for some eager operations, such as one pass of a run alone, which it goes through to the
 * end. */
void examine_stretch(struct runs runs, struct tolerance tolerance, struct stretch stretch,
                     struct examination *examination);

/* Goes on past the survivor, to the end of this step. It adds differences, and concludes nothing.
 */
void examine_further(struct examination *examination, uint64_t last_step);
void examination_free(struct examination *examination);
