/* report/inspect/tensor.h: an operation's input or output, with its type, shape and content. */
#pragma once

#include "report/inspect/subject.h"
#include "report/read/retype.h"
#include "report/read/shapes.h"

struct tensor_request {
    enum role role;
    uint32_t number;
    bool before;      /* an output, as the operation found it */
    enum dtype dtype; /* to read it as; DTYPE_UNKNOWN for its own */
};

struct tensor {
    uint32_t index; /* of its region */
    uint64_t blob;
    struct region region;     /* with the type that it is read as */
    const char *dtype_from;   /* NULL while it has none */
    struct snapshot snapshot; /* once it is loaded */
};

/* For a number that the roles have. It reads no values. */
struct tensor tensor_describe(const struct op *op, const struct roles *roles,
                              struct tensor_request request);

/* Loads values or digests, whichever were kept. Untyped values get the type that they look like. */
void tensor_load(const struct run *run, struct tensor *tensor);

/* For an output: whether it is known to hold what it held before. */
bool tensor_is_unchanged(const struct run *run, const struct op *op, const struct tensor *tensor);

/* Both at once, for the values. Without them it gives a sentence, for the caller to free, that says
 * why and how to get them. Either way the tensor is then given to tensor_free. */
char *tensor_fetch(const struct subject *subject, const struct op *op,
                   struct tensor_request request, struct tensor *tensor);
void tensor_free(struct tensor *tensor);

/* NULL if the operation's tensors in this role are known, even if there is none; else as above. */
char *why_roles_are_unknown(const struct subject *subject, const struct op *op, enum role role);
