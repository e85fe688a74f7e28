/* report/read/labels.h: the code that issued operations, and the ranges that they lay in. */
#pragma once

#include "report/read/fields.h"
#include "report/read/index_map.h"

/* Each part is NULL or 0 if it is not known. */
struct source {
    char *file;
    char *function;
    uint32_t line;
};

struct named_range {
    char *name;
    uint32_t parent; /* as a label's `range`, and always an earlier one */
    bool is_module;
};

/* Indices into the lists below, plus 1; 0 for none. */
struct label {
    uint32_t source;
    uint32_t range;
};

struct labels {
    struct source *sources;
    uint32_t source_count;
    struct named_range *ranges;
    uint32_t range_count;
    struct index_map sources_by_id;
    struct index_map ranges_by_id;
};

/* False if the record is of no type that belongs here. */
bool labels_decode(struct labels *labels, struct fields *fields, const char *type,
                   const cJSON *record);

/* The `source` and `range` of an operation, a node or a replay. */
struct label label_decode(const struct labels *labels, struct fields *fields, const cJSON *record);

/* "decode/layers.3.attn", outermost first, for the caller to free. NULL for range 0. */
char *range_path(const struct labels *labels, uint32_t range);

/* Whether the range, or one around it, fits one of the globs. */
bool range_fits(const struct labels *labels, uint32_t range, const char *globs);

void labels_free(struct labels *labels);
