#include "report/inspect/parameters.h"

#include <stdlib.h>

#include "report/read/alloc.h"

/* Walks back from the closing bracket, since the name before the list has brackets of its own. */
static bool take_types(const char *name, struct parameters *parameters)
{
    size_t end = strlen(name);
    uint32_t left = parameters->count;
    int depth = 0;

    if (end == 0 || name[--end] != ')')
        return false;
    for (size_t at = end; at-- > 0 && left > 0;) {
        if (depth == 0 && (name[at] == '(' || name[at] == ',')) {
            size_t begin = at + 1 + (name[at + 1] == ' ');

            parameters->items[--left].type = must_format("%.*s", (int)(end - begin), name + begin);
            if (name[at] == '(')
                return left == 0 && begin < end;
            end = at;
        }
        depth += (strchr(")>]}", name[at]) != NULL) - (strchr("(<[{", name[at]) != NULL);
    }
    return false;
}

static void forget_types(struct parameters *parameters)
{
    for (uint32_t i = 0; i < parameters->count; i++) {
        free(parameters->items[i].type);
        parameters->items[i].type = NULL;
    }
}

struct parameters parameters_of(const struct run *run, const struct op *op)
{
    if (op_kind(op) != OP_KERNEL)
        return (struct parameters){0};
    const struct layout *layout = &run->kernel_layouts[op->site->op.kernel];
    struct parameters parameters = {must_alloc(layout->count, sizeof(struct parameter)),
                                    layout->count};

    for (uint32_t i = 0; i < layout->count; i++)
        parameters.items[i].place = layout->parameters[i];
    if (!take_types(op_name(run, op), &parameters))
        forget_types(&parameters);
    return parameters;
}

void parameters_free(struct parameters *parameters)
{
    forget_types(parameters);
    free(parameters->items);
}

enum dtype parameter_dtype(const struct parameter *parameter)
{
    static const struct {
        const char *name;
        enum dtype dtype;
    } numbers[] = {
        {"bool", DTYPE_BOOL},
        {"char", DTYPE_INT8},
        {"signed char", DTYPE_INT8},
        {"unsigned char", DTYPE_UINT8},
        {"short", DTYPE_INT16},
        {"unsigned short", DTYPE_UINT16},
        {"int", DTYPE_INT32},
        {"unsigned int", DTYPE_UINT32},
        {"long", DTYPE_INT64},
        {"long long", DTYPE_INT64},
        {"unsigned long", DTYPE_UINT64},
        {"unsigned long long", DTYPE_UINT64},
        {"__half", DTYPE_FLOAT16},
        {"c10::Half", DTYPE_FLOAT16},
        {"__nv_bfloat16", DTYPE_BFLOAT16},
        {"c10::BFloat16", DTYPE_BFLOAT16},
        {"float", DTYPE_FLOAT32},
        {"double", DTYPE_FLOAT64},
    };

    for (size_t i = 0; parameter->type && i < sizeof numbers / sizeof *numbers; i++)
        if (strcmp(parameter->type, numbers[i].name) == 0 &&
            parameter->place.end - parameter->place.begin == dtype_size(numbers[i].dtype))
            return numbers[i].dtype;
    return DTYPE_UNKNOWN;
}

static bool type_ends_with(const struct parameter *parameter, const char *suffix)
{
    const char *type = parameter->type ? parameter->type : "";
    const char *qualifier = strstr(type, "* restrict");
    size_t length = qualifier && !qualifier[strlen("* restrict")] ? (size_t)(qualifier - type) + 1
                                                                  : strlen(type);

    return length >= strlen(suffix) &&
           strncmp(type + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

bool parameter_is_pointer(const struct parameter *parameter)
{
    return type_ends_with(parameter, "*");
}

bool parameter_points_to_const(const struct parameter *parameter)
{
    return type_ends_with(parameter, " const*");
}

int region_at_argument(const struct op *op, uint64_t offset)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        for (unsigned a = 0; a < op_region(op, r)->arg_count; a++)
            if (op_region(op, r)->args[a] == offset)
                return (int)r;
    return -1;
}
