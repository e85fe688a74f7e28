/* report/read/retype.h: --dtype, which overrides what a report says of its memory. */
#pragma once

#include "report/read/run.h"

enum { MOST_DTYPE_RULES = 16 };

struct dtype_rule {
    const char *text; /* GLOB=TYPE for all memory of those kernels, or TYPE for untyped memory */
    size_t glob_length;
    enum dtype dtype;
    bool applied;
};

struct dtype_rules {
    struct dtype_rule items[MOST_DTYPE_RULES];
    uint32_t count;
};

/* Each gives NULL, or a sentence for the caller to free. */
char *parse_dtype(const char *text, enum dtype *dtype);
char *dtype_rules_add(struct dtype_rules *rules, const char *text);

/* A later rule overrides an earlier one. */
void dtype_rules_apply(struct dtype_rules *rules, struct run *run);

/* "option", or the report's word for what the type is known from; "report" if it has none. */
const char *dtype_origin(const struct region *region);

/* The glob of a rule that fitted no kernel of any run, for the caller to free; or NULL. */
char *dtype_rules_unused(const struct dtype_rules *rules);
