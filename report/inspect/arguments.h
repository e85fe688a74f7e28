/* report/inspect/arguments.h: what a kernel was passed, parameter by parameter. */
#pragma once

#include "report/inspect/parameters.h"
#include "report/inspect/subject.h"
#include "report/json.h"

struct arguments {
    const struct op *op;
    struct roles roles;
    struct parameters parameters;
    struct snapshot bytes; /* SNAPSHOT_NONE if they were not kept */
};

struct arguments arguments_open(const struct subject *subject, const struct op *op);
void arguments_close(struct arguments *arguments);

/* "float 0.5" or "float* output 0", for the caller to free. It holds no address, so the same
 * argument reads the same in two runs. */
char *argument_text(const struct arguments *arguments, uint32_t index);

cJSON *arguments_json(const struct subject *subject, const struct op *op);
