/* report/inspect/describe.h: operations and matches as JSON, for --json and the library alike.
 * docs/inspecting.md lists the fields. */
#pragma once

#include "report/inspect/mapping.h"
#include "report/inspect/tensor.h"
#include "report/json.h"

enum { INSPECTION_SCHEMA = 1 };

/* It reads no values. */
cJSON *describe_operation(const struct subject *subject, const struct op *op);

/* With its launch, arguments, and each tensor's statistics. */
cJSON *describe_in_full(const struct subject *subject, const struct op *op);

cJSON *describe_matches(const struct matches *matches);

/* An eager operation, its partner or null, and their outputs. */
cJSON *describe_pairing(struct subjects subjects, const struct op *eager);

/* Deletes `item`, and gives one line for the caller to free. */
char *json_line(cJSON *item);

/* "values", "digests" or "nothing". */
const char *kept_name(const struct run *run, const struct tensor *tensor);
