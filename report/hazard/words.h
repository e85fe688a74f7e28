/* report/hazard/words.h: the parts that a hazard's sentences are made of. */
#pragma once

#include "report/hazard/uses.h"

struct words {
    char text[400];
};

/* "a [4, 32] float32 tensor", "256 bytes" or "a buffer" */
struct words region_words(const struct region *region);

/* "reads", "writes", "updates" or "is given" */
const char *use_words(struct use use);

/* "tanh (model.py:31)". The place is left out if no line is known. */
struct words op_words(const struct run *run, const struct op *op);

/* "after replay 2 (model.py:40)" */
struct words release_words(const struct run *run, const struct release *release);
