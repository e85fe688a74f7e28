/* report/picture/captions.h: each operation's name and place in the program. A long run has few
 * different ones, so they are made and stored once. */
#pragma once

#include "report/read/run.h"

/* The texts are printable. */
struct caption {
    char *name;
    char *full_name;
    char *place; /* NULL if nothing is known */
};

struct captions {
    struct caption *each;
    uint32_t count;
    uint32_t *of_op; /* indices into `each` */
};

struct captions captions_of(const struct run *run);
void captions_free(struct captions *captions);

/* The operation's own range, or else its launch's. */
uint32_t caption_range(const struct run *run, const struct op *op);
