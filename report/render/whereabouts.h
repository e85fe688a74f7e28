/* report/render/whereabouts.h: where in the program an operation comes from. */
#pragma once

#include "report/json.h"
#include "report/read/run.h"

/* "layers.3.attn, from model.py line 88 in forward", for the caller to free; NULL if nothing is
 * known. A node that says nothing itself goes by its launch. */
char *whereabouts_text(const struct run *run, const struct op *op);
char *label_text(const struct run *run, struct label label);

/* The same with the operation's id, so never NULL. */
char *operation_place_text(const struct run *run, const struct op *op);

/* An operation that made a phase update, or NULL. A violation names only the kernel and the step,
 * so where several fit, it is one that has the source and range of all, and `unique` is false. */
const struct op *operation_of_update(const struct run *run, const struct update *update,
                                     bool *unique);

/* Adds CUPTI's `correlation`, `node_id` and `device_time`, each null if it is not known, and
 * `late`. */
void tracing_put(cJSON *object, const struct run *run, const struct op *op);

/* Adds `range` and `source`, each null if it is not known. */
void whereabouts_put(cJSON *object, const struct run *run, const struct op *op);
void label_put(cJSON *object, const struct run *run, struct label label);
