/* report/inspect/selection.h: the operations that a user's filter picks. Something that the report
 * does not have at all is an error, which lists the nearest that it has. */
#pragma once

#include "report/inspect/mapping.h"

/* The first four take a number or a span such as 7-9 or 7-, and the next two take globs. */
enum criterion { BY_ID, BY_STEP, BY_REPLAY, BY_GRAPH, BY_NAME, BY_RANGE, BY_KIND, CRITERION_COUNT };

/* As the user wrote them; NULL accepts all. */
struct filter {
    const char *texts[CRITERION_COUNT];
};

struct selection {
    const struct op **ops; /* for the caller to free */
    uint32_t count;
};

/* Each gives NULL, or a sentence for the caller to free. */
char *select_operations(const struct subject *subject, const struct filter *filter,
                        struct selection *selection);
char *select_one(const struct subject *subject, const struct filter *filter, const struct op **op);

/* Eager operations of aligned runs. A replay and a graph are the counterpart's. */
char *select_pairs(struct subjects subjects, const struct filter *filter,
                   struct selection *selection);

/* Reads a whole number with nothing around it. */
bool parse_count(const char *text, uint64_t *count);
