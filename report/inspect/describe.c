#include "report/inspect/describe.h"

#include <stdlib.h>

#include "report/inspect/arguments.h"
#include "report/inspect/statistics.h"
#include "report/judge/retake.h"
#include "report/read/alloc.h"
#include "report/render/elements.h"
#include "report/render/whereabouts.h"

static const char *const role_keys[ROLE_COUNT] = {"inputs", "outputs"};

char *json_line(cJSON *item)
{
    char *line = json_print(item);

    if (!line)
        out_of_memory();
    return line;
}

const char *kept_name(const struct run *run, const struct tensor *tensor)
{
    static const char *const names[] = {"nothing", "values", "digests"};

    return names[values_form(run->values, tensor->blob)];
}

static cJSON *count_or_null(bool known, uint64_t count)
{
    return known ? json_count(count) : cJSON_CreateNull();
}

static cJSON *text_or_null(const char *text)
{
    return text ? json_text(text) : cJSON_CreateNull();
}

static cJSON *tensor_json(const struct run *run, const struct op *op, const struct tensor *tensor)
{
    const struct region *region = &tensor->region;
    const struct sighting *seen = &op->seen[tensor->index];
    cJSON *object = cJSON_CreateObject();

    json_put(object, "dtype", text_or_null(tensor->dtype_from ? dtype_names[region->dtype] : NULL));
    json_put(object, "dtype_from", text_or_null(tensor->dtype_from));
    json_put(object, "shape",
             tensor->dtype_from ? axes_json(region_shape(region)) : cJSON_CreateNull());
    json_put(object, "bytes", json_count(region->size));
    json_put(object, "kept", json_text(kept_name(run, tensor)));
    json_put(object, "writer", count_or_null(seen->writer != NO_OP, (uint64_t)seen->writer + 1));
    return object;
}

static void put_identity(cJSON *object, const struct subject *subject, const struct op *op)
{
    const struct run *run = &subject->run;

    json_put(object, "id", json_count(op_id(run, op)));
    json_put(object, "name", json_text(op_name(run, op)));
    json_put(object, "short_name", json_text(subject_short_name(subject, op)));
    json_put(object, "kind", json_text(op_kind_names[op_kind(op)]));
    json_put(object, "step", json_count(op->step));
    json_put(object, "replay", json_count(op->replay));
    json_put(object, "in_graph", cJSON_CreateBool(in_graph(op)));
    json_put(object, "graph",
             count_or_null(in_graph(op), in_graph(op) ? run->graphs[op->site->graph - 1].id : 0));
    json_put(object, "node", count_or_null(in_graph(op), op->site->node));
    whereabouts_put(object, run, op);
    tracing_put(object, run, op);
}

static cJSON *statistics_json(const struct tensor *tensor)
{
    struct statistics statistics = statistics_of(tensor);
    enum dtype dtype = tensor->region.dtype;

    if (statistics.form == SNAPSHOT_NONE)
        return cJSON_CreateNull();
    cJSON *object = cJSON_CreateObject();

    if (statistics.has_finite) {
        json_put(object, "min", element_json(dtype, statistics.min_bits));
        json_put(object, "max", element_json(dtype, statistics.max_bits));
        json_put(object, "mean", number_json(statistics.mean));
    }
    if (statistics.has_finite || statistics.form == SNAPSHOT_DIGESTS) {
        json_put(object, "rms", number_json(statistics.rms));
        json_put(object, "largest", number_json(statistics.largest));
    }
    if (statistics.form == SNAPSHOT_VALUES) {
        json_put(object, "zeros", json_count(statistics.zeros));
        json_put(object, "nans", json_count(statistics.nans));
        json_put(object, "infinities", json_count(statistics.infinities));
    }
    return object;
}

static cJSON *loaded_tensor_json(const struct run *run, const struct op *op, enum role role,
                                 struct tensor *tensor)
{
    const struct region *region = &tensor->region;
    const struct sighting *seen = &op->seen[tensor->index];

    tensor_load(run, tensor);
    cJSON *object = tensor_json(run, op, tensor);
    char *absence = tensor->snapshot.form == SNAPSHOT_VALUES
                        ? NULL
                        : why_not_kept(run, op, tensor->index, tensor->blob);

    json_put(object, "at", json_hex(region->address));
    json_put(object, "bounds", json_text(bounds_names[region->bounds]));
    json_put(object, "offset", json_count(region->owner_offset));
    json_put(object, "tensor_shape",
             owner_shape(region).rank ? axes_json(owner_shape(region)) : cJSON_CreateNull());
    if (role == ROLE_OUTPUT && tensor->blob && seen->before && op_kind(op) != OP_DOWNLOAD)
        json_put(object, "changed", cJSON_CreateBool(!tensor_is_unchanged(run, op, tensor)));
    json_put(object, "statistics", statistics_json(tensor));
    json_put(object, "not_kept", text_or_null(absence));
    free(absence);
    tensor_free(tensor);
    return object;
}

static void put_tensors(cJSON *object, const struct subject *subject, const struct op *op,
                        bool loaded)
{
    struct roles roles = subject_roles(subject, op);

    for (enum role role = 0; role < ROLE_COUNT; role++) {
        cJSON *list = json_put(object, role_keys[role], cJSON_CreateArray());

        for (uint32_t i = 0; i < roles.counts[role]; i++) {
            struct tensor tensor =
                tensor_describe(op, &roles, (struct tensor_request){.role = role, .number = i});

            json_put(list, NULL,
                     loaded ? loaded_tensor_json(&subject->run, op, role, &tensor)
                            : tensor_json(&subject->run, op, &tensor));
        }
    }
}

cJSON *describe_operation(const struct subject *subject, const struct op *op)
{
    cJSON *object = cJSON_CreateObject();

    put_identity(object, subject, op);
    put_tensors(object, subject, op, false);
    return object;
}

cJSON *describe_in_full(const struct subject *subject, const struct op *op)
{
    const struct operation *launch = &op->site->op;
    char *unknown = why_roles_are_unknown(subject, op, ROLE_OUTPUT);
    cJSON *object = cJSON_CreateObject();

    put_identity(object, subject, op);
    json_put(object, "stream", json_hex(launch_of(&subject->run, op)->stream));
    if (op_kind(op) == OP_KERNEL) {
        json_put(object, "grid", json_counts(launch->grid, 3));
        json_put(object, "block", json_counts(launch->block, 3));
        json_put(object, "shared", json_count(launch->shared_bytes));
        json_put(object, "arguments", arguments_json(subject, op));
    }
    put_tensors(object, subject, op, true);
    json_put(object, "not_kept", text_or_null(unknown));
    free(unknown);
    return object;
}

static void put_difference(cJSON *object, const struct match *match)
{
    const struct comparison *comparison = &match->comparison;
    const struct element *worst = &comparison->witnesses[WITNESS_WORST];
    struct axes position = worst_position(match->region, comparison);

    json_put(object, "max_rel_err", error_json(comparison->max_rel_err));
    json_put(object, "worst_index", json_count(worst_index(comparison)));
    json_put(object, "index", position.rank ? axes_json(position) : cJSON_CreateNull());
    if (comparison->has_witnesses) {
        json_put(object, "eager_value", element_json(comparison->dtype, worst->eager_bits));
        json_put(object, "replay_value", element_json(comparison->dtype, worst->replay_bits));
    }
}

cJSON *describe_matches(const struct matches *matches)
{
    cJSON *list = cJSON_CreateArray();

    for (const struct match *match = matches->items; match < matches->items + matches->count;
         match++) {
        const struct comparison *comparison = &match->comparison;
        cJSON *object = json_put(list, NULL, cJSON_CreateObject());

        json_put(object, "eager", count_or_null(match->eager >= 0, (uint64_t)match->eager));
        json_put(object, "replay", count_or_null(match->replay >= 0, (uint64_t)match->replay));
        json_put(object, "result", json_text(match_result(match)));
        if (comparison->agreement == NOT_COMPARED)
            continue;
        json_put(object, "elements", json_count(comparison->compared + comparison->missing));
        json_put(object, "differing", json_count(comparison->wrong + comparison->missing));
        json_put(object, "by_digests", cJSON_CreateBool(comparison->by_digests));
        if (comparison->agreement == DIFFERENT)
            put_difference(object, match);
    }
    return list;
}

cJSON *describe_pairing(struct subjects subjects, const struct op *eager)
{
    const struct op *replay = partner_in(subjects.replay, eager);
    struct matches matches = {.count = 0};
    cJSON *object = cJSON_CreateObject();

    if (replay)
        mapping_match(subjects, eager, ROLE_OUTPUT, &matches);
    json_put(object, "eager", describe_operation(subjects.eager, eager));
    json_put(object, "replay",
             replay ? describe_operation(subjects.replay, replay) : cJSON_CreateNull());
    json_put(object, "outputs", describe_matches(&matches));
    return object;
}
