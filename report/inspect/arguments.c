#include "report/inspect/arguments.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/elements.h"

/* A longer struct is mostly stack junk, and only its pointers are shown. */
enum { POINTER = 8, WORD = 4, LONGEST_SPELLED = 32, LONGEST_TYPE = 40, FLOAT_DIGITS = 9 };

struct arguments arguments_open(const struct subject *subject, const struct op *op)
{
    return (struct arguments){
        op,
        subject_roles(subject, op),
        parameters_of(&subject->run, op),
        values_load_arguments(subject->run.values, op->site->args),
    };
}

void arguments_close(struct arguments *arguments)
{
    parameters_free(&arguments->parameters);
    snapshot_free(&arguments->bytes);
}

static bool was_kept(const struct arguments *arguments, struct span place)
{
    return arguments->bytes.form == SNAPSHOT_VALUES && place.end <= arguments->bytes.size;
}

static int number_at(const struct arguments *arguments, enum role role, uint64_t offset)
{
    return role_number(&arguments->roles, role, region_at_argument(arguments->op, offset));
}

static bool print_tensor_at(FILE *out, const struct arguments *arguments, uint64_t offset,
                            const char *lead)
{
    enum role role = number_at(arguments, ROLE_OUTPUT, offset) >= 0 ? ROLE_OUTPUT : ROLE_INPUT;
    int number = number_at(arguments, role, offset);

    if (number >= 0)
        fprintf(out, "%s%s %d", lead, role_names[role], number);
    return number >= 0;
}

/* Without a type, a word is shown as what it most looks like. */
static void print_word(FILE *out, uint32_t word)
{
    float magnitude = fabsf(float_from_bits(word));

    if (abs((int16_t)(word >> 16)) < 0x10)
        fprintf(out, "%" PRId32, (int32_t)word);
    else if (magnitude > 1e-12F && magnitude < 1e12F)
        fprintf(out, "%.*g (%#" PRIx32 ")", FLOAT_DIGITS, float_from_bits(word), word);
    else
        fprintf(out, "%#" PRIx32, word);
}

static void print_fields(FILE *out, const struct arguments *arguments, struct span place)
{
    bool spelled = place.end - place.begin <= LONGEST_SPELLED && was_kept(arguments, place);
    const char *lead = "";
    uint64_t named = 0;

    for (uint64_t at = place.begin; at < place.end && at <= UINT16_MAX;) {
        uint64_t width = place.end - at >= WORD && at % WORD == 0 ? WORD : 1;
        int region = region_at_argument(arguments->op, at);

        if (region >= 0 && (spelled || !has_bit(named, (uint32_t)region)) &&
            print_tensor_at(out, arguments, at, lead)) {
            named |= UINT64_C(1) << region;
            width = POINTER;
            lead = ", ";
        } else if (spelled) {
            fputs(lead, out);
            print_word(out, (uint32_t)load_bits(arguments->bytes.data, at, (uint32_t)width));
            lead = ", ";
        }
        at += width;
    }
    if (!spelled)
        fprintf(out, "%s%" PRIu64 " bytes%s", *lead ? ", in " : "", place.end - place.begin,
                was_kept(arguments, place) ? "" : ", not kept");
}

static void print_type(FILE *out, const char *type)
{
    char *call = must_format("%s()", type);
    char *brief = short_name(call);

    fprintf(out, "%s: ", strlen(type) <= LONGEST_TYPE ? type : brief);
    free(brief);
    free(call);
}

char *argument_text(const struct arguments *arguments, uint32_t index)
{
    const struct parameter *parameter = &arguments->parameters.items[index];
    struct span place = parameter->place;
    enum dtype dtype = parameter_dtype(parameter);
    bool kept = was_kept(arguments, place);
    bool pointer = parameter_is_pointer(parameter) && place.end - place.begin == POINTER;
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    if (parameter->type)
        print_type(out, parameter->type);
    if (kept && dtype != DTYPE_UNKNOWN && region_at_argument(arguments->op, place.begin) < 0) {
        uint64_t bits = load_bits(arguments->bytes.data, place.begin, dtype_size(dtype));

        fputs(element_text(dtype, bits, dtype == DTYPE_FLOAT64 ? 17 : FLOAT_DIGITS).text, out);
    } else if (kept && pointer && region_at_argument(arguments->op, place.begin) < 0) {
        fputs(load_bits(arguments->bytes.data, place.begin, POINTER) ? "into no live memory"
                                                                     : "null",
              out);
    } else {
        print_fields(out, arguments, place);
    }
    return text_end(&builder);
}

static cJSON *hex_json(const struct arguments *arguments, struct span place)
{
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    for (uint64_t at = place.begin; at < place.end; at++)
        fprintf(out, "%02x", (unsigned)load_bits(arguments->bytes.data, at, 1));
    char *text = text_end(&builder);
    cJSON *item = json_text(text);

    free(text);
    return item;
}

static void put_tensors_in(cJSON *object, const struct arguments *arguments, struct span place)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        cJSON *list =
            json_put(object, role == ROLE_INPUT ? "inputs" : "outputs", cJSON_CreateArray());

        for (uint32_t i = 0; i < arguments->roles.counts[role]; i++) {
            const struct region *region =
                op_region(arguments->op, arguments->roles.regions[role][i]);
            bool inside = false;

            for (unsigned a = 0; a < region->arg_count; a++)
                inside |= region->args[a] >= place.begin && region->args[a] < place.end;
            if (inside)
                json_put(list, NULL, json_count(i));
        }
    }
}

cJSON *arguments_json(const struct subject *subject, const struct op *op)
{
    struct arguments arguments = arguments_open(subject, op);
    cJSON *list = cJSON_CreateArray();

    for (uint32_t i = 0; i < arguments.parameters.count; i++) {
        const struct parameter *parameter = &arguments.parameters.items[i];
        struct span place = parameter->place;
        enum dtype dtype = parameter_dtype(parameter);
        bool kept = was_kept(&arguments, place);
        cJSON *object = json_put(list, NULL, cJSON_CreateObject());

        json_put(object, "type", parameter->type ? json_text(parameter->type) : cJSON_CreateNull());
        json_put(object, "offset", json_count(place.begin));
        json_put(object, "hex", kept ? hex_json(&arguments, place) : cJSON_CreateNull());
        if (kept && dtype != DTYPE_UNKNOWN)
            json_put(object, "value",
                     element_json(dtype,
                                  load_bits(arguments.bytes.data, place.begin, dtype_size(dtype))));
        put_tensors_in(object, &arguments, place);
    }
    arguments_close(&arguments);
    return list;
}
