/* report/hazard/not_finite.c: a node makes NaN or +Inf from finite inputs, and the host reads that,
 * or integers that were chosen from it. */
#include <inttypes.h>

#include "report/hazard/rules.h"
#include "report/hazard/specials.h"
#include "report/hazard/words.h"
#include "report/read/alloc.h"
#include "report/read/flow.h"

enum { MOST_WALKS = 64, LONGEST_WALK = 1 << 14, INTEGER_HOPS = 4, SHORTEST_ROW = 16 };

/* A region of an operation, and the specials in it. */
struct sight {
    const struct op *op;
    uint32_t region;
    enum dtype dtype;
    struct specials specials;
};

static const struct op *writer_of(const struct run *run, const struct op *op, uint32_t region)
{
    return op->seen[region].writer == NO_OP ? NULL : &run->ops[op->seen[region].writer];
}

/* The region by which `writer` wrote the buffer, or its count of regions. */
static uint32_t output_into(const struct op *writer, const struct region *buffer)
{
    uint32_t found = region_count(writer);

    for (uint32_t r = 0; r < region_count(writer); r++)
        if (op_region(writer, r)->owner == buffer->owner && has_bit(writer->site->writes, r) &&
            (found == region_count(writer) || op_region(writer, r)->address == buffer->address))
            found = r;
    return found;
}

static bool may_read(const struct survey *survey, const struct op *op, uint32_t region)
{
    struct use use = use_of(&survey->uses, op->site, region);

    return use.reads || (!use.is_known && use.is_plausible && !use.writes);
}

static struct sight special_input(const struct survey *survey, const struct op *op,
                                  enum dtype carried)
{
    for (uint32_t r = 0; r < region_count(op); r++) {
        enum dtype dtype = op_kind(op) == OP_KERNEL ? op_region(op, r)->dtype : carried;
        struct sight sight = {op, r, dtype ? dtype : carried, {0}};

        if (may_read(survey, op, r))
            sight.specials = specials_before(survey->run, op, r, sight.dtype);
        if (sight.specials.count)
            return sight;
    }
    return (struct sight){0};
}

/* The operation that made the specials of an input, from none. Its `op` is NULL if no probe saw
 * that. Memory that nothing wrote ends the walk at its reader. */
static struct sight find_birth(const struct survey *survey, struct sight input)
{
    const struct run *run = survey->run;
    struct sight birth = {0};

    for (int left = LONGEST_WALK; input.op && left > 0; left--) {
        const struct op *writer = writer_of(run, input.op, input.region);
        uint32_t output = writer ? output_into(writer, op_region(input.op, input.region)) : 0;

        if (!writer)
            break;
        if (output == region_count(writer) || !writer->probed || writer->around)
            return (struct sight){0};
        struct sight made = {writer, output, input.dtype,
                             specials_made(run, writer, output, input.dtype)};

        if (op_kind(writer) == OP_UPLOAD && !writer->seen[output].after)
            return made;
        if (!made.specials.count) {
            input = (struct sight){writer, output, input.dtype, {0}};
            continue;
        }
        birth = made;
        input = special_input(survey, writer, input.dtype);
    }
    return birth;
}

/* An argmax hides a NaN from the host, and is wrong all the same. A bool may be a test for one. */
static struct sight chosen_from(const struct survey *survey, const struct op *download)
{
    const struct op *op = download;
    uint32_t region = 0;

    for (int hop = 0; hop < INTEGER_HOPS && (op = writer_of(survey->run, op, region)); hop++) {
        uint32_t integers = region_count(op);

        for (uint32_t r = 0; r < region_count(op); r++) {
            enum dtype dtype = op_region(op, r)->dtype;

            if (!use_of(&survey->uses, op->site, r).reads)
                continue;
            struct sight sight = {op, r, dtype, specials_before(survey->run, op, r, dtype)};

            if (sight.specials.has_nan)
                return sight;
            if (op_kind(op) != OP_KERNEL || dtype == DTYPE_INT32 || dtype == DTYPE_INT64)
                integers = r;
        }
        if (integers == region_count(op))
            break;
        region = integers;
    }
    return (struct sight){0};
}

static struct sight what_host_gets(const struct survey *survey, const struct op *download)
{
    enum dtype dtype = op_region(download, 0)->dtype;

    if (dtype == DTYPE_INT32 || dtype == DTYPE_INT64)
        return chosen_from(survey, download);
    struct sight sight = {download, 0, dtype, specials_before(survey->run, download, 0, dtype)};

    return sight.specials.count && !sight.specials.by_digests ? sight : (struct sight){0};
}

/* A warm-up on zeros makes nothing but NaN, which says nothing of real data. */
static bool direct_launch_makes_them(const struct run *run, const struct sight *birth)
{
    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++) {
        if (in_graph(op) || op_kind(op) != OP_KERNEL || birth->region >= region_count(op) ||
            op->site->op.kernel != birth->op->site->op.kernel ||
            op->site->label.source != birth->op->site->label.source)
            continue;
        struct specials made = specials_made(run, op, birth->region, birth->dtype);

        if (made.count && (made.count < made.elements ||
                           op->seen[birth->region].hash == birth->op->seen[birth->region].hash))
            return true;
    }
    return false;
}

static bool is_meant(const struct survey *survey, const struct sight *birth)
{
    bool has_input = false;

    if (!in_graph(birth->op) || op_kind(birth->op) != OP_KERNEL)
        return true;
    for (uint32_t r = 0; r < region_count(birth->op); r++)
        has_input |=
            may_read(survey, birth->op, r) || !use_of(&survey->uses, birth->op->site, r).is_known;
    return !has_input || has_special_argument(survey->run, birth->op) ||
           direct_launch_makes_them(survey->run, birth);
}

/* Padding rows come last, or else are zeros or wholly masked. */
static bool looks_like_padding(const struct survey *survey, const struct sight *end,
                               const struct sight *birth)
{
    const struct region *region = op_region(end->op, end->region);
    const struct specials *born = &birth->specials;
    uint64_t row = region->rank > 1 ? region->shape[region->rank - 1] : SHORTEST_ROW;

    if (end->specials.in_last_rows)
        return true;
    if (end->specials.count == end->specials.elements || end->specials.shortest_run < row)
        return false;
    for (uint32_t r = 0; !born->by_digests && r < region_count(birth->op); r++)
        if (may_read(survey, birth->op, r) &&
            is_blank_at(survey->run, birth->op, r,
                        ((double)born->first + 0.5) / (double)born->elements))
            return true;
    return born->by_digests;
}

static void report(struct survey *survey, const struct op *download, const struct sight *end,
                   const struct sight *birth, const char *doubt)
{
    const struct sight *named = birth->op ? birth : end;
    struct graph_hazard *hazard = hazard_add(survey, HAZARD_NOT_FINITE, named->op);
    const struct region *region = op_region(named->op, named->region);
    const struct specials *specials =
        named->specials.by_digests ? &end->specials : &named->specials;
    const char *what = specials->has_nan ? "NaN" : "Inf";

    hazard->bytes = region_span(region);
    hazard->doubt = doubt;
    hazard_explain(
        hazard,
        birth->op ? must_format("It is the first to write %s, into %s. In step %" PRIu64
                                " the host read %s.",
                                what, region_words(region).text, download->step,
                                end->op == download ? "values that are not finite"
                                                    : "integers that were chosen from such values")
                  : must_format("It reads %s in %s.", what, region_words(region).text),
        "Check its inputs for zeros, stale padding or values out of range. An eager run's report, "
        "given first, shows whether the graph is to blame.");
}

/* With an eager run, one that it lacks is a divergence, and one that it has is no bug of the graph.
 */
void find_first_not_finite(struct survey *survey)
{
    const struct run *run = survey->run;
    int walks = 0;
    bool noted = false;

    for (const struct op *op = run->ops;
         !survey->eager && op < run->ops + run->op_count && walks < MOST_WALKS; op++) {
        if (op_kind(op) != OP_DOWNLOAD || !op->replay || !region_count(op))
            continue;
        struct sight end = what_host_gets(survey, op);

        if (!end.op || (noted && end.specials.in_last_rows))
            continue;
        struct sight birth = find_birth(survey, end);

        walks++;
        if (birth.op && is_meant(survey, &birth))
            continue;
        const char *doubt = !birth.op ? "no probe saw a node make it"
                            : looks_like_padding(survey, &end, &birth)
                                ? "it is only in rows that look like padding"
                                : NULL;

        if (!doubt || !noted)
            report(survey, op, &end, &birth, doubt);
        if (!doubt)
            return;
        noted = true;
    }
}
