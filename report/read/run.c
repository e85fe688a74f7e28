#include "report/read/run.h"

#include <stdlib.h>

void run_free(struct run *run)
{
    pool_free(&run->site_pool);
    pool_free(&run->region_pool);
    pool_free(&run->sighting_pool);
    for (uint32_t i = 0; i < run->graph_count; i++) {
        free(run->graphs[i].sites);
        free(run->graphs[i].edges);
        free(run->graphs[i].pointers);
        free(run->graphs[i].events);
        free(run->graphs[i].obstacle);
    }
    for (uint32_t i = 0; i < run->kernel_count; i++) {
        free(run->kernel_names[i]);
        free(run->kernel_layouts[i].parameters);
        free(run->kernel_layouts[i].reads.items);
        free(run->kernel_layouts[i].writes.items);
        free(run->kernel_layouts[i].synchronises.items);
    }
    free(run->kernel_layouts);
    scope_free(&run->scope);
    labels_free(&run->labels);
    tracing_free(&run->tracing);
    values_close(run->values);
    free(run->values_path);
    free(run->values_problem);
    free(run->gap);
    process_free(&run->process);
    phases_free(&run->phases);
    releases_free(&run->releases);
    store_free(run->ops);
    store_free(run->launches);
    store_free(run->sites);
    free(run->graphs);
    free(run->kernel_names);
    free(run->allocations);
    store_free(run->owner_ids);
    store_free(run->owner_writers);
    store_free(run->owner_groupings);
    *run = (struct run){0};
}

const char *site_name(const struct run *run, const struct site *site)
{
    static const char *const names[OP_KIND_COUNT] = {
        [OP_UPLOAD] = "copy to device", [OP_DOWNLOAD] = "copy to host",
        [OP_COPY] = "copy on device",   [OP_MEMSET] = "memset",
        [OP_OTHER] = "other copy",
    };

    return site->op.kind == OP_KERNEL ? run->kernel_names[site->op.kernel] : names[site->op.kind];
}

const char *op_name(const struct run *run, const struct op *op)
{
    return site_name(run, op->site);
}

static int locate(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct span *span = item;

    return (address >= span->end) - (address < span->begin);
}

bool run_holds_address(const struct run *run, uint64_t address)
{
    return run->allocation_count && bsearch(&address, run->allocations, run->allocation_count,
                                            sizeof *run->allocations, locate);
}

struct snapshot load_before(const struct run *run, const struct op *op, uint32_t region)
{
    return values_load(run->values, op->seen[region].before, op_region(op, region)->size);
}

struct snapshot load_after(const struct run *run, const struct op *op, uint32_t region)
{
    return values_load(run->values, blob_after(&op->seen[region]), op_region(op, region)->size);
}
