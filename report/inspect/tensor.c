#include "report/inspect/tensor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/infer.h"
#include "report/judge/retake.h"
#include "report/read/alloc.h"

static void give_type(struct tensor *tensor, enum dtype dtype, const char *from)
{
    tensor->region = region_as(&tensor->region, dtype);
    tensor->dtype_from = from;
}

struct tensor tensor_describe(const struct op *op, const struct roles *roles,
                              struct tensor_request request)
{
    uint32_t index = roles->regions[request.role][request.number];
    const struct sighting *seen = &op->seen[index];
    struct tensor tensor = {
        .index = index,
        .blob = request.role == ROLE_INPUT || request.before ? seen->before : blob_after(seen),
        .region = *op_region(op, index),
    };

    /* Around a graph, a snapshot shows the end of the whole launch and not of this node. */
    if (op->around || seen->rests)
        tensor.blob = 0;
    if (request.dtype != DTYPE_UNKNOWN)
        give_type(&tensor, request.dtype, "option");
    else if (tensor.region.dtype != DTYPE_UNKNOWN)
        tensor.dtype_from = dtype_origin(&tensor.region);
    return tensor;
}

void tensor_load(const struct run *run, struct tensor *tensor)
{
    uint64_t size = tensor->region.size;

    tensor->snapshot = values_load(run->values, tensor->blob, size);
    if (tensor->dtype_from || tensor->snapshot.form != SNAPSHOT_VALUES)
        return;
    enum dtype inferred = infer_dtype(tensor->snapshot.data, size, NULL);

    if (inferred != DTYPE_UNKNOWN && size % dtype_size(inferred) == 0)
        give_type(tensor, inferred, "values");
    else
        give_type(tensor, DTYPE_UINT8, "nothing");
}

bool tensor_is_unchanged(const struct run *run, const struct op *op, const struct tensor *tensor)
{
    return op_kind(op) != OP_DOWNLOAD &&
           values_equal(run->values, op->seen[tensor->index].before, tensor->blob);
}

/* Takes over `rest`. */
static char *about(const struct subject *subject, const struct op *op, const char *what, char *rest)
{
    char *text = must_format("%soperation %" PRIu32 " (%s) %s", what, op_id(&subject->run, op),
                             subject_short_name(subject, op), rest);

    free(rest);
    return text;
}

/* Takes over `reason`. */
static char *not_kept(const struct subject *subject, const struct op *op, const char *what,
                      char *reason)
{
    char *text = about(subject, op, what, must_format("was not kept: %s", reason));

    free(reason);
    return text;
}

char *why_roles_are_unknown(const struct subject *subject, const struct op *op, enum role role)
{
    const struct run *run = &subject->run;
    struct roles roles = subject_roles(subject, op);
    const char *what = role == ROLE_INPUT ? "the input of " : "the output of ";

    if (!region_count(op))
        return op->site->op.incomplete ? not_kept(subject, op, what, why_unprobed(run, op)) : NULL;
    if (op_kind(op) != OP_KERNEL || evident_outputs(run, &subject->habits, op))
        return NULL;
    if (!op->probed || op->around)
        return not_kept(subject, op, what, why_unprobed(run, op));
    /* With no output in sight, it is likely to be one that was too large to see. */
    for (uint32_t i = 0; role == ROLE_OUTPUT && i < roles.counts[ROLE_INPUT]; i++) {
        uint32_t region = roles.regions[ROLE_INPUT][i];

        if (!roles.counts[ROLE_OUTPUT] && !op->seen[region].before)
            return not_kept(subject, op, what, why_not_kept(run, op, region, 0));
    }
    return NULL;
}

static char *refuse_number(const struct subject *subject, const struct op *op,
                           struct tensor_request request, uint32_t count)
{
    const char *role = role_names[request.role];

    if (count == 0)
        return about(subject, op, "", must_format("has no %s on record", role));
    return about(subject, op, "",
                 must_format("has no %s %" PRIu32 "; they count from 0, and its last is %" PRIu32,
                             role, request.number, count - 1));
}

char *tensor_fetch(const struct subject *subject, const struct op *op,
                   struct tensor_request request, struct tensor *tensor)
{
    struct roles roles = subject_roles(subject, op);
    char *problem = why_roles_are_unknown(subject, op, request.role);
    char what[32];

    *tensor = (struct tensor){0};
    if (problem)
        return problem;
    if (request.number >= roles.counts[request.role])
        return refuse_number(subject, op, request, roles.counts[request.role]);
    *tensor = tensor_describe(op, &roles, request);
    snprintf(what, sizeof what, "%s %" PRIu32 " of ", role_names[request.role], request.number);
    if (request.before && tensor->region.access == ACCESS_WRITE)
        return about(subject, op, what,
                     must_format("is written whole, so what it held before is never kept"));
    if (request.dtype != DTYPE_UNKNOWN && tensor->region.size % dtype_size(request.dtype) != 0)
        return about(subject, op, what,
                     must_format("has %" PRIu64 " bytes, which is no whole number of %s",
                                 tensor->region.size, dtype_names[request.dtype]));
    tensor_load(&subject->run, tensor);
    if (tensor->snapshot.form != SNAPSHOT_VALUES)
        return not_kept(subject, op, what,
                        why_not_kept(&subject->run, op, tensor->index, tensor->blob));
    return NULL;
}

void tensor_free(struct tensor *tensor)
{
    snapshot_free(&tensor->snapshot);
}
