#include "shim/arguments.h"

#include <string.h>

#include "shim/tensor_map.h"

enum { ANY_ACCESS = MAY_READ | MAY_WRITE };

struct resolution {
    const struct kernel *kernel;
    const unsigned char *args;
    struct place place;
    struct operation *op;
    uint8_t accesses[MAX_REGIONS]; /* through all of a region's pointers */
};

static void add_region(struct resolution *resolution, const struct region *found, uint32_t offset,
                       uint8_t access)
{
    struct operation *op = resolution->op;
    uint32_t index = 0;

    while (index < op->region_count && op->regions[index].address != found->address)
        index++;
    if (index == MAX_REGIONS) {
        op->incomplete = true;
        return;
    }

    struct region *region = &op->regions[index];

    if (index == op->region_count) {
        op->region_count++;
        *region = *found;
    } else if (found->size > region->size) {
        region->size = found->size;
        region->bounds = found->bounds;
    }
    if (region->dtype == DTYPE_UNKNOWN && !region->rank) {
        region->dtype = found->dtype;
        region->dtype_from = found->dtype_from;
    }
    if (region->arg_count < MAX_REGION_ARGS)
        region->args[region->arg_count++] = (uint16_t)offset;
    resolution->accesses[index] |= access;
}

static void credit_dtype(struct region *region, enum dtype_from from)
{
    if (region->dtype != DTYPE_UNKNOWN && region->dtype_from == DTYPE_FROM_NOTHING)
        region->dtype_from = from;
}

/* Arithmetic in a float type beats any declaration, since both tensors and pointers get cast. An
 * integer's sign does not show in the code, so that comes last. */
static void add_pointer(struct resolution *resolution, uint32_t offset, enum dtype named)
{
    const struct word_use *uses = resolution->kernel->uses;
    struct word_use use =
        uses ? uses[offset / ARGUMENT_WORD] : (struct word_use){.access = ANY_ACCESS};
    bool by_code = dtype_is_float(use.dtype) && use.dtype != named;
    struct region found;
    uint64_t address;

    memcpy(&address, resolution->args + offset, sizeof address);
    if (!use.access || !address ||
        !memory_resolve_pointer(resolution->place, address, by_code ? use.dtype : named, &found))
        return;
    if (found.dtype == DTYPE_UNKNOWN && use.dtype != DTYPE_UNKNOWN && !found.rank)
        by_code = memory_resolve_pointer(resolution->place, address, use.dtype, &found);
    credit_dtype(&found, by_code ? DTYPE_FROM_PTX : DTYPE_FROM_NAME);
    add_region(resolution, &found, offset, use.access);
}

/* Returns whether a tensor map stands at `offset`. */
static bool add_tensor_map(struct resolution *resolution, uint32_t offset)
{
    struct mapped_tensor tensor;
    struct region found;

    if (!tensor_map_find(resolution->args + offset, &tensor))
        return false;
    if (memory_resolve_tensor(resolution->place, tensor.range, tensor.dtype, &found)) {
        credit_dtype(&found, DTYPE_FROM_TENSOR_MAP);
        add_region(resolution, &found, offset, ANY_ACCESS);
    }
    return true;
}

/* Pointers and tensor maps hide in structs too, so every aligned word is a candidate. */
static void add_parameter(struct resolution *resolution, const struct kernel_param *param)
{
    enum { WORD = ARGUMENT_WORD };
    uint32_t end = param->offset + param->size;
    bool has_maps = tensor_maps_in_use();

    for (uint32_t at = (param->offset + WORD - 1) / WORD * WORD; at + WORD <= end; at += WORD) {
        if (has_maps && (at - param->offset) % TENSOR_MAP_ALIGNMENT == 0 &&
            at + sizeof(CUtensorMap) <= end && add_tensor_map(resolution, at))
            at += sizeof(CUtensorMap) - WORD;
        else
            add_pointer(resolution, at, param->dtype);
    }
}

/* A reverse iterator starts past its buffer, where another may begin. A tensor that begins there is
 * taken to be meant, or most of a framework's inputs would count as written. */
static void follow_end_pointers(struct resolution *resolution)
{
    const struct kernel *kernel = resolution->kernel;
    const struct operation *op = resolution->op;

    for (uint32_t word = 0; kernel->uses && word < kernel->args_size / ARGUMENT_WORD; word++) {
        uint8_t access = kernel->uses[word].access;
        uint64_t address;
        bool starts_tensor = false;

        if (!access)
            continue;
        memcpy(&address, resolution->args + (size_t)word * ARGUMENT_WORD, sizeof address);
        for (uint32_t i = 0; i < op->region_count; i++)
            starts_tensor |= op->regions[i].address == address &&
                             op->regions[i].bounds != BOUNDS_ALLOCATION &&
                             op->regions[i].bounds != BOUNDS_WINDOW;
        for (uint32_t i = 0; i < op->region_count && !starts_tensor; i++)
            if (op->regions[i].address + op->regions[i].size == address)
                resolution->accesses[i] |= access;
    }
}

/* A pointer reaches all of its owner, before it too, and an owner may hold many buffers. So a
 * region is only read, or only written, if that holds for every pointer into its owner. */
static void narrow_regions(const struct resolution *resolution)
{
    struct operation *op = resolution->op;

    for (uint32_t i = 0; i < op->region_count && !op->incomplete; i++) {
        uint8_t access = 0;

        for (uint32_t j = 0; j < op->region_count; j++)
            if (op->regions[j].owner == op->regions[i].owner)
                access |= resolution->accesses[j];
        if (access == MAY_READ)
            op->regions[i].access = ACCESS_READ;
        op->regions[i].write_only = access == MAY_WRITE;
    }
}

void arguments_resolve(const struct kernel *kernel, const unsigned char *args, struct place place,
                       struct operation *op)
{
    struct resolution resolution = {kernel, args, place, op, {0}};

    for (uint32_t i = 0; i < kernel->param_count; i++)
        add_parameter(&resolution, &kernel->params[i]);
    follow_end_pointers(&resolution);
    narrow_regions(&resolution);
}

void arguments_copy_used(const struct kernel *kernel, const unsigned char *args,
                         unsigned char *copy)
{
    memcpy(copy, args, kernel->args_size);
    for (uint32_t at = 0; kernel->uses && at < kernel->args_size; at++)
        if (!(kernel->uses[at / ARGUMENT_WORD].used >> at % ARGUMENT_WORD & 1))
            copy[at] = 0;
}
