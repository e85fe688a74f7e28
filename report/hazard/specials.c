#include "report/hazard/specials.h"

#include <math.h>

#include "report/read/graphs.h"
#include "report/read/shapes.h"

#define MASK_LIMIT (-1e16)

static double element_at(const struct snapshot *values, enum dtype dtype, uint64_t index)
{
    uint64_t bits = load_bits(values->data, index * dtype_size(dtype), dtype_size(dtype));

    return dtype == DTYPE_FLOAT64 ? double_from_bits(bits) : dtype_decode_float(dtype, bits);
}

static bool is_special(double value)
{
    return isnan(value) || value == INFINITY;
}

/* A node's region with no known end stops at its graph's next pointer. */
static uint64_t own_size(const struct run *run, const struct op *op, uint32_t region)
{
    struct span extent =
        in_graph(op) ? graph_extent(&run->graphs[op->site->graph - 1], op_region(op, region))
                     : region_span(op_region(op, region));

    return extent.end - extent.begin;
}

static uint64_t row_length(const struct region *region, enum dtype dtype)
{
    struct region viewed = region_as(region, dtype);
    struct axes shape = region_shape(&viewed);
    uint64_t length = 1;
    unsigned axis = 0;

    while (axis + 1 < shape.rank && shape.along[axis] == 1)
        axis++;
    while (++axis < shape.rank)
        length *= shape.along[axis];
    return length;
}

static struct specials in_values(const struct snapshot *now, const struct snapshot *old,
                                 enum dtype dtype, uint64_t size, uint64_t length)
{
    uint64_t row = length ? length : 1;
    struct specials specials = {.elements = smaller(size, now->size) / dtype_size(dtype),
                                .shortest_run = UINT64_MAX};
    uint64_t rows_hit = 0;
    uint64_t last_row = UINT64_MAX;
    uint64_t run = 0;

    for (uint64_t i = 0; i <= specials.elements; i++) {
        double value = i < specials.elements ? element_at(now, dtype, i) : 0;

        if (!is_special(value) || (old && is_special(element_at(old, dtype, i)))) {
            specials.shortest_run =
                run ? smaller(specials.shortest_run, run) : specials.shortest_run;
            run = 0;
            continue;
        }
        if (specials.count++ == 0)
            specials.first = i;
        specials.has_nan |= isnan(value) != 0;
        rows_hit += i / row != last_row;
        last_row = i / row;
        run++;
    }
    specials.in_last_rows =
        specials.first >= row && specials.first / row + rows_hit == specials.elements / row;
    return specials;
}

static struct specials in_digests(const struct snapshot *now, const struct snapshot *old)
{
    const struct chunk_digest *chunks = now->data;
    const struct chunk_digest *old_chunks = old ? old->data : NULL;
    struct specials specials = {.by_digests = true};

    for (uint64_t i = 0; i < chunk_count(now->chunking, now->size); i++)
        specials.count +=
            chunks[i].specials && (!old || old_chunks[i].specials != chunks[i].specials);
    return specials;
}

/* Takes over both snapshots. */
static struct specials find(const struct run *run, const struct op *op, uint32_t region,
                            enum dtype dtype, struct snapshot now, struct snapshot old)
{
    bool comparable = old.form == now.form && snapshot_bytes(&old) == snapshot_bytes(&now);
    struct specials specials = {0};

    if (now.form == SNAPSHOT_VALUES)
        specials = in_values(&now, comparable ? &old : NULL, dtype, own_size(run, op, region),
                             row_length(op_region(op, region), dtype));
    else if (now.form == SNAPSHOT_DIGESTS && now.chunking.dtype == dtype)
        specials = in_digests(&now, comparable ? &old : NULL);
    snapshot_free(&now);
    snapshot_free(&old);
    return specials;
}

struct specials specials_before(const struct run *run, const struct op *op, uint32_t region,
                                enum dtype dtype)
{
    if (!dtype_is_float(dtype))
        return (struct specials){0};
    return find(run, op, region, dtype,
                op_kind(op) == OP_DOWNLOAD ? load_after(run, op, region)
                                           : load_before(run, op, region),
                (struct snapshot){0});
}

struct specials specials_made(const struct run *run, const struct op *op, uint32_t region,
                              enum dtype dtype)
{
    const struct region *target = op_region(op, region);
    bool overwrites = target->access == ACCESS_WRITE || (target->write_only && target->captured);

    if (!dtype_is_float(dtype) || !changed(&op->seen[region]))
        return (struct specials){0};
    return find(run, op, region, dtype, load_after(run, op, region),
                overwrites ? (struct snapshot){0} : load_before(run, op, region));
}

bool is_blank_at(const struct run *run, const struct op *op, uint32_t region, double share)
{
    enum dtype dtype = op_region(op, region)->dtype;
    struct snapshot values = load_before(run, op, region);
    uint64_t elements = smaller(own_size(run, op, region), values.size) / dtype_size(dtype);
    bool blank = false;

    if (values.form == SNAPSHOT_VALUES && dtype_is_float(dtype) && elements) {
        double value =
            element_at(&values, dtype, smaller((uint64_t)(share * (double)elements), elements - 1));

        blank = value == 0 || value < MASK_LIMIT;
    }
    snapshot_free(&values);
    return blank;
}

static bool is_in_pointer(const struct op *op, uint64_t offset)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        for (unsigned a = 0; a < op_region(op, r)->arg_count; a++)
            if (offset - op_region(op, r)->args[a] < sizeof(uint64_t))
                return true;
    return false;
}

bool has_special_argument(const struct run *run, const struct op *op)
{
    /* The upper halves of the usual NaN and of +Inf, in each type. */
    static const uint16_t patterns[] = {0x7fc0, 0x7f80, 0x7e00, 0x7c00, 0x7ff8, 0x7ff0};
    struct snapshot arguments = values_load_arguments(run->values, op->site->args);
    bool found = false;

    for (uint64_t at = 0; arguments.form == SNAPSHOT_VALUES && at + 2 <= arguments.size; at += 2)
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
            found |= load_bits(arguments.data, at, 2) == patterns[i] && !is_in_pointer(op, at);
    snapshot_free(&arguments);
    return found;
}
