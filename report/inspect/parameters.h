/* report/inspect/parameters.h: a kernel's parameters, with the types that its name gives them. */
#pragma once

#include "report/read/run.h"

struct parameter {
    struct span place; /* in the arguments */
    char *type;        /* NULL if the name does not say */
};

struct parameters {
    struct parameter *items;
    uint32_t count;
};

struct parameters parameters_of(const struct run *run, const struct op *op);
void parameters_free(struct parameters *parameters);

/* The type of a number that is passed by value, or DTYPE_UNKNOWN. */
enum dtype parameter_dtype(const struct parameter *parameter);

bool parameter_is_pointer(const struct parameter *parameter);
bool parameter_points_to_const(const struct parameter *parameter);

/* The region whose pointer stands at this offset of the arguments, or -1. */
int region_at_argument(const struct op *op, uint64_t offset);
