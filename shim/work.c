#include "shim/work.h"

#include <stdlib.h>
#include <string.h>

#include "shim/arguments.h"
#include "shim/images.h"
#include "shim/settings.h"

static struct work *allocate(uint32_t args_size)
{
    struct work *work = calloc(1, sizeof *work + args_size);

    if (work) {
        work->references = 1;
        work->args_size = args_size;
    }
    return work;
}

static void copy_packed_args(struct work *work, void **extra)
{
    const void *buffer = NULL;
    const size_t *size = NULL;

    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return;
    }
    if (buffer && size)
        memcpy(work->args, buffer, smaller(*size, work->args_size));
}

struct work *work_from_launch(const CUDA_KERNEL_NODE_PARAMS *launch)
{
    if (!launch->func && launch->kern)
        kernel_table_note_library_kernel(launch->kern);
    if (launch->func && launch->kern)
        images_note_use(launch->kern);
    CUfunction function = launch->func ? launch->func : (CUfunction)launch->kern;
    const struct kernel *kernel = kernel_table_find(function);
    struct work *work = kernel ? allocate(kernel->args_size) : NULL;

    if (!work)
        return NULL;
    work->kernel = kernel;
    work->function = function;
    work->op = (struct operation){
        .kind = OP_KERNEL,
        .kernel = kernel->id,
        .grid = {launch->gridDimX, launch->gridDimY, launch->gridDimZ},
        .block = {launch->blockDimX, launch->blockDimY, launch->blockDimZ},
        .shared_bytes = launch->sharedMemBytes,
        .incomplete = !kernel->has_layout,
    };
    for (uint32_t i = 0; launch->kernelParams && i < kernel->param_count; i++)
        if (launch->kernelParams[i])
            memcpy(work->args + kernel->params[i].offset, launch->kernelParams[i],
                   kernel->params[i].size);
    if (!launch->kernelParams && launch->extra)
        copy_packed_args(work, launch->extra);
    return work;
}

struct work *work_from_transfer(const struct transfer *transfer)
{
    struct work *work = allocate(0);

    if (work) {
        work->transfer = *transfer;
        work->op.kind = transfer->kind;
    }
    return work;
}

static void add_extent(struct operation *op, struct range extent, enum access access)
{
    struct region *region = &op->regions[op->region_count++];

    memory_resolve_extent(extent.base, extent.size, region);
    region->access = access;
}

static void resolve_transfer(struct work *work)
{
    const struct transfer *transfer = &work->transfer;
    struct operation *op = &work->op;

    if (op->kind == OP_UPLOAD)
        op->host_address = transfer->source.base;
    if (op->kind == OP_DOWNLOAD)
        op->host_address = transfer->target.base;
    op->incomplete = op->kind == OP_OTHER || transfer->from_array;
    if (op->kind == OP_OTHER || (op->kind == OP_DOWNLOAD && op->incomplete))
        return;
    if (op->kind != OP_DOWNLOAD)
        add_extent(op, transfer->target, transfer->has_gaps ? ACCESS_UNKNOWN : ACCESS_WRITE);
    if ((op->kind == OP_DOWNLOAD || op->kind == OP_COPY) && !transfer->from_array)
        add_extent(op, transfer->source, ACCESS_READ);
}

static struct region *region_at(struct operation *op, uint64_t address)
{
    for (uint32_t i = 0; i < op->region_count; i++)
        if (op->regions[i].address == address)
            return &op->regions[i];
    return NULL;
}

/* A kernel may reach the watched tensor through a table or by running past its own, so each gets
 * a region for all of it, unless it is too large to be read that often. A copy's ends are exact. */
static void add_watched(struct work *work, struct place place)
{
    enum { READ_AT_EVERY_KERNEL = 64 << 20 };
    struct operation *op = &work->op;
    struct region whole;
    bool points_into = false;

    if (!memory_resolve_watched(place, &whole))
        return;
    for (uint32_t r = 0; r < op->region_count; r++) {
        struct region *region = &op->regions[r];

        if (!spans_overlap(region->address, region->address + (work->kernel ? 1 : region->size),
                           whole.address, whole.address + whole.size))
            continue;
        points_into = true;
        region->watched = !work->kernel && op->kind != OP_DOWNLOAD;
    }
    if (!work->kernel || (!points_into && whole.size > READ_AT_EVERY_KERNEL))
        return;
    struct region *region = region_at(op, whole.address);

    if (!region && op->region_count < MAX_REGIONS)
        *(region = &op->regions[op->region_count++]) = whole;
    op->incomplete |= !region;
    if (region) {
        region->size = whole.size;
        region->bounds = whole.bounds;
        region->watched = true;
        region->access = ACCESS_UNKNOWN;
    }
}

void work_resolve(struct work *work, struct place place)
{
    struct operation *op = &work->op;
    struct region regions[MAX_REGIONS];

    op->regions = regions;
    op->region_count = 0;
    if (work->kernel)
        arguments_resolve(work->kernel, work->args, place, op);
    else
        resolve_transfer(work);
    if (settings.watch)
        add_watched(work, place);

    op->regions = op->region_count ? malloc(op->region_count * sizeof *regions) : NULL;
    if (op->regions) {
        memcpy(op->regions, regions, op->region_count * sizeof *regions);
    } else if (op->region_count) {
        op->region_count = 0;
        op->incomplete = true;
    }
}

void work_describe(const struct work *work, struct report_writer *writer)
{
    unsigned char used[MAX_ARGUMENT_BYTES];

    if (work->kernel)
        arguments_copy_used(work->kernel, work->args, used);
    report_describe(writer, &work->op, used, work->args_size);
}

bool work_trim_observation(const struct work *work, struct observation *observation)
{
    const struct rows *rows = &work->transfer.source_rows;
    struct snapshot *seen = &observation->before;

    if (work->op.kind != OP_DOWNLOAD || !work->transfer.has_gaps)
        return true;
    if (seen->form != SNAPSHOT_VALUES)
        return false;
    unsigned char *bytes = (unsigned char *)seen->data;

    for (uint64_t row = 0, kept_until = 0; kept_until < seen->size; row++) {
        uint64_t begin =
            smaller(row / rows->per_slice * rows->slice_pitch + row % rows->per_slice * rows->pitch,
                    seen->size);

        if (begin > kept_until)
            memset(bytes + kept_until, 0, begin - kept_until);
        kept_until = larger(kept_until + 1, begin + rows->bytes);
    }
    return true;
}

static bool same_range(struct range a, struct range b)
{
    return a.base == b.base && a.size == b.size;
}

bool work_same_request(const struct work *a, const struct work *b)
{
    return a->op.kind == b->op.kind && a->kernel == b->kernel &&
           memcmp(a->args, b->args, a->args_size) == 0 &&
           memcmp(a->op.grid, b->op.grid, sizeof a->op.grid) == 0 &&
           memcmp(a->op.block, b->op.block, sizeof a->op.block) == 0 &&
           a->op.shared_bytes == b->op.shared_bytes &&
           same_range(a->transfer.target, b->transfer.target) &&
           same_range(a->transfer.source, b->transfer.source) &&
           a->transfer.has_gaps == b->transfer.has_gaps &&
           memcmp(&a->transfer.source_rows, &b->transfer.source_rows, sizeof(struct rows)) == 0;
}

bool work_ends_step(const struct work *work)
{
    if (settings.step_kernel)
        return work->kernel && work->kernel->ends_step;
    return work->op.kind == OP_DOWNLOAD;
}

struct work *work_hold(struct work *work)
{
    work->references++;
    return work;
}

void work_release(struct work *work)
{
    if (!work || --work->references > 0)
        return;
    free(work->op.regions);
    free(work);
}
