#include "report/read/retype.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/read/shapes.h"

char *parse_dtype(const char *text, enum dtype *dtype)
{
    int found = name_index(dtype_names, DTYPE_COUNT, text);
    struct text_builder builder;

    if (found > DTYPE_UNKNOWN) {
        *dtype = found;
        return NULL;
    }
    FILE *out = text_begin(&builder);

    fprintf(out, "'%s' is no dtype; they are", text);
    for (int i = DTYPE_UNKNOWN + 1; i < DTYPE_COUNT; i++)
        fprintf(out, "%s %s", i == DTYPE_UNKNOWN + 1 ? "" : ",", dtype_names[i]);
    return text_end(&builder);
}

char *dtype_rules_add(struct dtype_rules *rules, const char *text)
{
    const char *equals = strrchr(text, '=');

    if (rules->count == MOST_DTYPE_RULES)
        return must_format("--dtype can be given %d times; join globs with '|'", MOST_DTYPE_RULES);
    if (equals == text)
        return must_format("--dtype takes TYPE or GLOB=TYPE, not '%s'", text);
    struct dtype_rule *rule = &rules->items[rules->count++];

    *rule = (struct dtype_rule){.text = text, .glob_length = equals ? (size_t)(equals - text) : 0};
    return parse_dtype(equals ? equals + 1 : text, &rule->dtype);
}

static char *glob_of(const struct dtype_rule *rule)
{
    return must_format("%.*s", (int)rule->glob_length, rule->text);
}

static void apply_to_kernels(struct dtype_rule *rule, const struct run *run, enum dtype *by_kernel)
{
    char *glob = glob_of(rule);

    for (uint32_t k = 0; k < run->kernel_count; k++) {
        char *brief = short_name(run->kernel_names[k]);

        if (fits_globs(glob, run->kernel_names[k]) || fits_globs(glob, brief)) {
            by_kernel[k] = rule->dtype;
            rule->applied = true;
        }
        free(brief);
    }
    free(glob);
}

static void retype(struct region *region, enum dtype dtype)
{
    if (dtype == DTYPE_UNKNOWN || (region->address | region->size) % dtype_size(dtype) != 0)
        return;
    *region = region_as(region, dtype);
    region->dtype_given = true;
}

/* A copy to the host has the type of the pointer that wrote it. */
static void follow_writers(struct run *run)
{
    for (struct op *op = run->ops; op < run->ops + run->op_count; op++) {
        uint32_t writer =
            op_kind(op) == OP_DOWNLOAD && region_count(op) ? op->seen[0].writer : NO_OP;

        for (uint32_t r = 0; writer != NO_OP && r < region_count(&run->ops[writer]); r++) {
            const struct region *written = op_region(&run->ops[writer], r);

            if (written->dtype_given && written->address == op_region(op, 0)->address)
                retype(&op->site->op.regions[0], written->dtype);
        }
    }
}

void dtype_rules_apply(struct dtype_rules *rules, struct run *run)
{
    if (!rules->count)
        return;
    enum dtype *by_kernel = must_alloc(run->kernel_count, sizeof *by_kernel);
    enum dtype untyped = DTYPE_UNKNOWN;

    for (struct dtype_rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (rule->glob_length)
            apply_to_kernels(rule, run, by_kernel);
        else
            untyped = rule->dtype;
    for (uint32_t i = 0; i < run->site_count; i++) {
        struct operation *op = &run->sites[i]->op;

        for (struct region *region = op->regions; region < op->regions + op->region_count; region++)
            if (op->kind == OP_KERNEL && by_kernel[op->kernel])
                retype(region, by_kernel[op->kernel]);
            else if (region->dtype == DTYPE_UNKNOWN)
                retype(region, untyped);
    }
    follow_writers(run);
    free(by_kernel);
}

const char *dtype_origin(const struct region *region)
{
    if (region->dtype_given)
        return "option";
    return region->dtype_from == DTYPE_FROM_NOTHING ? "report"
                                                    : dtype_from_names[region->dtype_from];
}

char *dtype_rules_unused(const struct dtype_rules *rules)
{
    for (const struct dtype_rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (rule->glob_length && !rule->applied)
            return glob_of(rule);
    return NULL;
}
