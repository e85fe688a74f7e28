/* report/inspect/show.c: one operation in full, alone or beside its counterpart. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/inspect/arguments.h"
#include "report/inspect/describe.h"
#include "report/inspect/sheet.h"
#include "report/inspect/statistics.h"
#include "report/inspect/views.h"
#include "report/judge/retake.h"
#include "report/read/alloc.h"
#include "report/render/elements.h"
#include "report/render/whereabouts.h"

enum { FIRST_ELEMENTS = 4, DIGITS = 6, LONGEST_NAME = 220 };

/* A column of the sheet. */
struct side {
    const struct subject *subject;
    const struct op *op;
    const char *title; /* "" if it is alone */
    /* The tensor at hand, if this side has it. */
    bool has_tensor;
    struct tensor_request request;
    struct tensor tensor;
};

typedef char *describer(const struct side *side);

static char *run_text(const struct side *side)
{
    return must_format("%s: %s", side->title, side->subject->run.path);
}

static char *id_text(const struct side *side)
{
    return must_format("%" PRIu32, op_id(&side->subject->run, side->op));
}

static char *moment_text(const struct side *side)
{
    const struct op *op = side->op;

    if (!in_graph(op))
        return must_format("step %" PRIu64 ", outside any graph", op->step);
    return must_format("step %" PRIu64 ", replay %" PRIu32 ", graph %" PRIu32 ", node %" PRIu32,
                       op->step, op->replay, side->subject->run.graphs[op->site->graph - 1].id,
                       op->site->node);
}

static char *place_text(const struct side *side)
{
    return whereabouts_text(&side->subject->run, side->op);
}

static char *tracing_text(const struct side *side)
{
    const struct launch *launch = launch_of(&side->subject->run, side->op);
    const struct device_time *time = op_device_time(&side->subject->run, side->op);
    struct text_builder builder;

    if (!launch->correlation)
        return NULL;
    FILE *out = text_begin(&builder);

    fprintf(out, "correlation %" PRIu32, launch->correlation);
    if (side->op->site->node_id)
        fprintf(out, ", node id %" PRIx64, side->op->site->node_id);
    if (time)
        fprintf(out, ", %.3f us on the device", (double)(time->end - time->start) / 1e3);
    if (launch->late)
        fputs("; it bypassed the hooks, and was probed late", out);
    return text_end(&builder);
}

static struct piece dimensions_text(const uint32_t *dimensions)
{
    return axes_text((struct axes){{dimensions[0], dimensions[1], dimensions[2]}, 3});
}

static char *launch_text(const struct side *side)
{
    const struct operation *launch = &side->op->site->op;
    struct piece shared = {""};

    if (launch->kind != OP_KERNEL)
        return NULL;
    if (launch->shared_bytes)
        snprintf(shared.text, sizeof shared.text, ", %" PRIu32 " shared bytes",
                 launch->shared_bytes);
    return must_format("grid %s, block %s%s", dimensions_text(launch->grid).text,
                       dimensions_text(launch->block).text, shared.text);
}

static char *type_text(const struct side *side)
{
    const struct tensor *tensor = &side->tensor;
    const struct region *region = &tensor->region;
    struct text_builder builder;
    FILE *out = text_begin(&builder);
    char *type = tensor_text(tensor);

    fputs(type, out);
    if (owner_shape(region).rank && !region_is_whole_tensor(region))
        fprintf(out, ", from %s of %s", axes_text(owner_position(region, 0)).text,
                axes_text(owner_shape(region)).text);
    if (region->bounds == BOUNDS_ALLOCATION || region->bounds == BOUNDS_BLOCK)
        fprintf(out, ", to the end of its %s", bounds_names[region->bounds]);
    if (region->bounds == BOUNDS_WINDOW)
        fputs(", the start of a longer allocation", out);
    if (tensor->dtype_from)
        fprintf(out, " (%s)", dtype_origin_text(tensor->dtype_from));
    free(type);
    return text_end(&builder);
}

static char *writer_text(const struct side *side)
{
    const struct run *run = &side->subject->run;
    uint32_t writer = side->op->seen[side->tensor.index].writer;

    if (side->request.role == ROLE_OUTPUT)
        return tensor_is_unchanged(run, side->op, &side->tensor)
                   ? must_format("its bytes stayed as they were")
                   : NULL;
    if (writer == NO_OP)
        return NULL;
    return must_format("written by %" PRIu32 ": %s, in step %" PRIu64, writer + 1,
                       subject_short_name(side->subject, &run->ops[writer]), run->ops[writer].step);
}

static char *statistics_text(const struct side *side)
{
    struct statistics statistics = statistics_of(&side->tensor);
    enum dtype dtype = side->tensor.region.dtype;
    struct text_builder builder;

    if (statistics.form == SNAPSHOT_NONE)
        return NULL;
    if (statistics.form == SNAPSHOT_DIGESTS)
        return must_format("by digests: largest magnitude %.6g, rms %.4g", statistics.largest,
                           statistics.rms);
    FILE *out = text_begin(&builder);

    if (statistics.has_finite)
        fprintf(out, "min %s, max %s, mean %.4g, rms %.4g",
                element_text(dtype, statistics.min_bits, DIGITS).text,
                element_text(dtype, statistics.max_bits, DIGITS).text, statistics.mean,
                statistics.rms);
    else
        fputs("no finite element", out);
    if (statistics.zeros)
        fprintf(out, ", zero %" PRIu64, statistics.zeros);
    if (statistics.nans)
        fprintf(out, ", NaN %" PRIu64, statistics.nans);
    if (statistics.infinities)
        fprintf(out, ", infinite %" PRIu64, statistics.infinities);
    return text_end(&builder);
}

static char *values_text(const struct side *side)
{
    const struct snapshot *snapshot = &side->tensor.snapshot;
    enum dtype dtype = side->tensor.region.dtype;
    uint64_t count = snapshot->size / dtype_size(dtype);
    struct text_builder builder;

    if (snapshot->form != SNAPSHOT_VALUES)
        return NULL;
    FILE *out = text_begin(&builder);

    fputc('[', out);
    for (uint64_t i = 0; i < count && i < FIRST_ELEMENTS; i++) {
        uint64_t bits = load_bits(snapshot->data, i * dtype_size(dtype), dtype_size(dtype));

        fprintf(out, "%s%s", i ? ", " : "", element_text(dtype, bits, 4).text);
    }
    fputs(count > FIRST_ELEMENTS ? ", ...]" : "]", out);
    return text_end(&builder);
}

static void print_row(struct sheet sheet, const struct side *sides, const char *label,
                      describer *describe, bool marked)
{
    char *texts[2] = {NULL, NULL};

    for (unsigned i = 0; i < sheet.columns; i++)
        texts[i] = describe(&sides[i]);
    sheet_row(sheet, label, texts, marked);
}

static void print_tensor_row(struct sheet sheet, const struct side *sides, const char *label,
                             describer *describe)
{
    char *texts[2] = {NULL, NULL};

    for (unsigned i = 0; i < sheet.columns; i++)
        texts[i] = sides[i].has_tensor ? describe(&sides[i]) : NULL;
    sheet_row(sheet, label, texts, false);
}

static void print_names(struct sheet sheet, const struct side *sides)
{
    const char *last = NULL;

    for (const struct side *side = sides; side < sides + sheet.columns; side++) {
        const char *name = op_name(&side->subject->run, side->op);
        const char *brief = subject_short_name(side->subject, side->op);
        int length = fitting_length(name, LONGEST_NAME);

        if (last && strcmp(name, last) == 0)
            continue;
        sheet_wide_row(sheet, last ? "in replay" : "operation", must_format("%s", brief));
        if (strcmp(name, brief) != 0)
            sheet_wide_row(sheet, "",
                           must_format("%.*s%s", length, name, name[length] ? "..." : ""));
        last = name;
    }
}

static void print_arguments(struct sheet sheet, const struct side *sides)
{
    struct arguments arguments[2] = {0};

    for (unsigned i = 0; i < sheet.columns; i++)
        arguments[i] = arguments_open(sides[i].subject, sides[i].op);
    for (uint32_t n = 0; n < larger(arguments[0].parameters.count, arguments[1].parameters.count);
         n++) {
        char *texts[2];
        char label[24];

        for (unsigned i = 0; i < 2; i++)
            texts[i] = n < arguments[i].parameters.count ? argument_text(&arguments[i], n) : NULL;
        snprintf(label, sizeof label, "argument %" PRIu32, n);
        sheet_row(sheet, label, texts, true);
    }
    for (unsigned i = 0; i < 2; i++)
        arguments_close(&arguments[i]);
}

/* Takes over `reason`. */
static void print_absence(struct sheet sheet, const struct side *side, char *reason)
{
    if (reason)
        sheet_wide_row(sheet, "  not kept",
                       must_format("%s%s%s", side->title, *side->title ? ": " : "", reason));
    free(reason);
}

static void open_tensor(struct side *side, enum role role, int number)
{
    side->has_tensor = number >= 0;
    if (!side->has_tensor)
        return;
    struct roles roles = subject_roles(side->subject, side->op);

    side->request = (struct tensor_request){.role = role, .number = (uint32_t)number};
    side->tensor = tensor_describe(side->op, &roles, side->request);
    tensor_load(&side->subject->run, &side->tensor);
}

static void print_tensor(struct sheet sheet, struct side *sides, enum role role,
                         const struct match *match)
{
    int numbers[2] = {match->eager, match->replay};
    char label[40];

    for (unsigned i = 0; i < sheet.columns; i++)
        open_tensor(&sides[i], role, numbers[i]);
    if (match->eager >= 0 && match->replay >= 0 && match->eager != match->replay)
        snprintf(label, sizeof label, "%s %d, %d", role_names[role], match->eager, match->replay);
    else
        snprintf(label, sizeof label, "%s %d", role_names[role], numbers[match->eager < 0]);
    print_tensor_row(sheet, sides, label, type_text);
    print_tensor_row(sheet, sides, "", values_text);
    print_tensor_row(sheet, sides, "", statistics_text);
    print_tensor_row(sheet, sides, "", writer_text);
    for (struct side *side = sides; side < sides + sheet.columns; side++) {
        if (side->has_tensor && side->tensor.snapshot.form != SNAPSHOT_VALUES)
            print_absence(
                sheet, side,
                why_not_kept(&side->subject->run, side->op, side->tensor.index, side->tensor.blob));
        tensor_free(&side->tensor);
    }
    if (sheet.columns == 2)
        sheet_wide_row(sheet, "  compared", match_text(match));
}

static void print_launch(struct sheet sheet, const struct side *sides)
{
    print_names(sheet, sides);
    if (sheet.columns == 2)
        print_row(sheet, sides, "run", run_text, false);
    print_row(sheet, sides, "id", id_text, false);
    print_row(sheet, sides, "when", moment_text, false);
    print_row(sheet, sides, "where", place_text, false);
    print_row(sheet, sides, "CUPTI", tracing_text, false);
    print_row(sheet, sides, "launch", launch_text, true);
    print_arguments(sheet, sides);
}

static void print_unknown_outputs(struct sheet sheet, const struct side *sides)
{
    for (const struct side *side = sides; side < sides + sheet.columns; side++)
        print_absence(sheet, side, why_roles_are_unknown(side->subject, side->op, ROLE_OUTPUT));
}

static void print_alone(const struct subject *subject, const struct op *op, FILE *out)
{
    struct sheet sheet = {out, 1};
    struct side side = {.subject = subject, .op = op, .title = ""};
    struct roles roles = subject_roles(subject, op);

    print_launch(sheet, &side);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        for (uint32_t i = 0; i < roles.counts[role]; i++)
            print_tensor(sheet, &side, role, &(struct match){.eager = (int)i, .replay = -1});
    if (!roles.counts[ROLE_OUTPUT])
        print_unknown_outputs(sheet, &side);
}

static void print_side_by_side(struct subjects subjects, const struct op *eager,
                               const struct op *replay, FILE *out)
{
    struct sheet sheet = {out, 2};
    struct side sides[2] = {{.subject = subjects.eager, .op = eager, .title = "eager"},
                            {.subject = subjects.replay, .op = replay, .title = "replay"}};
    struct matches matches;

    print_launch(sheet, sides);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        mapping_match(subjects, eager, role, &matches);
        for (uint32_t i = 0; i < matches.count; i++)
            print_tensor(sheet, sides, role, &matches.items[i]);
    }
    if (!matches.count)
        print_unknown_outputs(sheet, sides);
}

static void print_object(cJSON *object, FILE *out)
{
    char *line = json_line(object);

    fprintf(out, "%s\n", line);
    free(line);
}

static cJSON *new_answer(void)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "schema", json_count(INSPECTION_SCHEMA));
    return object;
}

void show_one(const struct subject *subject, const struct op *op, bool json, FILE *out)
{
    if (!json) {
        print_alone(subject, op, out);
        return;
    }
    cJSON *object = new_answer();

    json_put(object, "operation", describe_in_full(subject, op));
    print_object(object, out);
}

static cJSON *both_json(struct subjects subjects, const struct op *eager, const struct op *replay)
{
    cJSON *object = new_answer();

    json_put(object, "eager", eager ? describe_in_full(subjects.eager, eager) : cJSON_CreateNull());
    json_put(object, "replay",
             replay ? describe_in_full(subjects.replay, replay) : cJSON_CreateNull());
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct matches matches = {.count = 0};

        if (eager && replay)
            mapping_match(subjects, eager, role, &matches);
        json_put(object, role == ROLE_INPUT ? "inputs" : "outputs", describe_matches(&matches));
    }
    return object;
}

void show_both(struct subjects subjects, const struct op *eager, const struct op *replay, bool json,
               FILE *out)
{
    if (json) {
        print_object(both_json(subjects, eager, replay), out);
    } else if (eager && replay) {
        print_side_by_side(subjects, eager, replay, out);
    } else {
        print_alone(eager ? subjects.eager : subjects.replay, eager ? eager : replay, out);
        sheet_wide_row((struct sheet){out, 1}, "note",
                       must_format("it has no counterpart in %s",
                                   (eager ? subjects.replay : subjects.eager)->run.path));
    }
}
