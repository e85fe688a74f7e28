#include "launch.h"

#include "capture.h"
#include "device.h"
#include "event.h"
#include "gate.h"
#include "handlers.h"
#include "module.h"
#include "settings.h"
#include "stream.h"
#include "touches.h"

enum { PADDING_JUNK = 0xa5 };

uint64_t launch_max_block_threads(const struct ptx_signature *signature)
{
    uint64_t declared = signature->max_threads_per_block;

    return declared ? smaller(declared, DEVICE_MAX_BLOCK_THREADS) : DEVICE_MAX_BLOCK_THREADS;
}

uint64_t launch_resident_blocks(CUfunction function, uint64_t threads, uint64_t dynamic_shared)
{
    const struct ptx_signature *signature = ptx_kernel_signature(function->code);

    if (!threads || threads > launch_max_block_threads(signature) ||
        (int64_t)smaller(dynamic_shared, INT32_MAX) > function->options.max_dynamic_shared)
        return 0;

    uint64_t shared =
        signature->static_shared_bytes + dynamic_shared + DEVICE_SHARED_RESERVED_PER_BLOCK;
    uint64_t by_threads = DEVICE_THREADS_PER_MULTIPROCESSOR / round_up(threads, DEVICE_WARP_SIZE);
    return smaller(smaller(by_threads, DEVICE_SHARED_PER_MULTIPROCESSOR / shared),
                   DEVICE_BLOCKS_PER_MULTIPROCESSOR);
}

static CUresult check_shape(const CUDA_KERNEL_NODE_PARAMS_v2 *params, bool cooperative)
{
    if (params->gridDimX > DEVICE_MAX_GRID_X || params->gridDimY > DEVICE_MAX_GRID_YZ ||
        params->gridDimZ > DEVICE_MAX_GRID_YZ || params->blockDimX > DEVICE_MAX_BLOCK_THREADS ||
        params->blockDimY > DEVICE_MAX_BLOCK_THREADS || params->blockDimZ > DEVICE_MAX_BLOCK_Z)
        return CUDA_ERROR_INVALID_VALUE;

    uint64_t blocks = (uint64_t)params->gridDimX * params->gridDimY * params->gridDimZ;
    uint64_t threads = (uint64_t)params->blockDimX * params->blockDimY * params->blockDimZ;
    uint64_t resident = launch_resident_blocks(params->func, threads, params->sharedMemBytes);

    if (!blocks || !resident)
        return CUDA_ERROR_INVALID_VALUE;
    if (cooperative && blocks > resident * DEVICE_MULTIPROCESSORS)
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return CUDA_SUCCESS;
}

static CUresult check_cluster(const CUDA_KERNEL_NODE_PARAMS_v2 *params, const unsigned *cluster)
{
    const unsigned grid[] = {params->gridDimX, params->gridDimY, params->gridDimZ};
    uint64_t blocks = 1;

    if (!cluster[0] && !cluster[1] && !cluster[2])
        return CUDA_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(grid); i++) {
        blocks *= cluster[i];
        if (!blocks || blocks > DEVICE_MAX_CLUSTER_BLOCKS || grid[i] % cluster[i])
            return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    }
    return CUDA_SUCCESS;
}

static size_t end_of_parameters(const struct ptx_signature *signature)
{
    if (!signature->param_count)
        return 0;

    const struct ptx_param *last = &signature->params[signature->param_count - 1];
    return last->offset + last->size;
}

static CUresult pack_list(struct kernel_call *call, const struct ptx_signature *signature,
                          void *const *values)
{
    call->params.kernelParams = allocate(signature->param_count * sizeof(void *));
    for (uint32_t i = 0; i < signature->param_count; i++) {
        if (!values[i])
            return CUDA_ERROR_INVALID_VALUE;
        call->params.kernelParams[i] = memcpy(call->arguments + signature->params[i].offset,
                                              values[i], signature->params[i].size);
    }
    return CUDA_SUCCESS;
}

static CUresult pack_buffer(struct kernel_call *call, void *const *extra)
{
    const void *buffer = NULL;
    const size_t *size = NULL;

    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    if (call->argument_bytes) {
        if (!buffer || !size || *size < call->argument_bytes)
            return CUDA_ERROR_INVALID_VALUE;
        memcpy(call->arguments, buffer, call->argument_bytes);
    }

    void *own[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, call->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &call->argument_bytes, CU_LAUNCH_PARAM_END};
    call->params.extra = memcpy(call->extra, own, sizeof(own));
    return CUDA_SUCCESS;
}

/* Replaces the caller's argument lists in `call->params` with lists of its own. */
static CUresult pack_arguments(struct kernel_call *call)
{
    const struct ptx_signature *signature = ptx_kernel_signature(call->params.func->code);
    void **values = call->params.kernelParams;
    void **extra = call->params.extra;

    call->params.kernelParams = call->params.extra = NULL;
    call->argument_bytes = end_of_parameters(signature);
    call->arguments =
        memset(allocate(signature->param_bytes), PADDING_JUNK, signature->param_bytes);
    if (values)
        return extra ? CUDA_ERROR_INVALID_VALUE : pack_list(call, signature, values);
    if (extra)
        return pack_buffer(call, extra);
    return signature->param_count ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult launch_operation(const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                          struct kernel_attributes attributes, struct operation **out)
{
    CUDA_KERNEL_NODE_PARAMS_v2 resolved = *params;

    if (!resolved.func)
        resolved.func = (CUfunction)params->kern;
    TRY(function_resolve(&resolved.func, params->ctx));
    resolved.kern = resolved.func->kernel;
    resolved.ctx = resolved.func->module->context;
    TRY(check_shape(&resolved, attributes.cooperative));
    TRY(check_cluster(&resolved, attributes.cluster));

    struct operation *operation = operation_create(CU_GRAPH_NODE_TYPE_KERNEL, resolved.ctx);
    operation->kernel.params = resolved;
    operation->kernel.function_id = resolved.func->object.id;
    operation->kernel.attributes = attributes;

    CUresult result = pack_arguments(&operation->kernel);
    if (result == CUDA_SUCCESS)
        *out = operation;
    else
        operation_release(operation);
    return result;
}

/* By the kernel's own count, so that added launches of other kernels leave its order alone. */
static uint64_t atomics_seed(uint64_t earlier_launches)
{
    uint64_t seed = settings()->atomics_seed;

    return seed ? seeded_hash(seeded_hash(seed) + earlier_launches) | 1 : 0;
}

CUresult launch_run(const struct operation *operation)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *params = &operation->kernel.params;

    if (!object_survives(params->func, operation->kernel.function_id))
        stop("a kernel's module was unloaded before it ran, which is undefined behaviour");

    struct ptx_kernel *code = params->func->code;
    struct kernel_counters *totals = params->func->counters;
    struct ptx_result result = {0};
    void *touches = NULL;
    const struct ptx_launch launch = {
        .grid = {params->gridDimX, params->gridDimY, params->gridDimZ},
        .block = {params->blockDimX, params->blockDimY, params->blockDimZ},
        .dynamic_shared_bytes = params->sharedMemBytes,
        .params = operation->kernel.arguments,
        /* The same for each launch, so that added launches leave floating-point atomics alone. */
        .seed = settings()->seed,
        .atomics_seed = atomics_seed(totals->launches),
        .touched = settings()->touches_path ? touches_add : NULL,
        .touches = &touches,
    };
    const struct accessor accessor = {operation->context, operation->kernel.stream_id};

    pthread_mutex_unlock(&api_lock);
    CUresult fault = image_run(code, accessor, &launch, &result);
    pthread_mutex_lock(&api_lock);

    if (launch.touched)
        touches_write(touches, settings()->touches_path, totals->name);
    totals->launches++;
    totals->bytes_read += result.global_bytes_read;
    totals->bytes_written += result.global_bytes_written;
    return fault;
}

/* An event that the launch records, and the edge that a captured wait for it makes. */
struct trigger {
    CUevent event;
    CUgraphEdgeData edge;
};

struct launch_options {
    struct kernel_attributes attributes;
    bool may_overlap;
    struct trigger programmatic;
    struct trigger started;
};

static CUresult read_trigger(struct trigger *out, CUstream stream, int flags, struct trigger given)
{
    if (!object_is(given.event, OBJECT_EVENT) || given.event->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (flags || !(given.event->flags & CU_EVENT_DISABLE_TIMING) ||
        (given.event->flags & CU_EVENT_INTERPROCESS))
        return CUDA_ERROR_INVALID_VALUE;
    *out = given;
    return CUDA_SUCCESS;
}

static CUresult read_attribute(const CUlaunchAttribute *attribute, CUstream stream,
                               struct launch_options *options)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    CUgraphEdgeData edge = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER};

    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        options->may_overlap = value->programmaticStreamSerializationAllowed;
        return CUDA_SUCCESS;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
        if (!value->programmaticEvent.triggerAtBlockStart)
            edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
        return read_trigger(&options->programmatic, stream, value->programmaticEvent.flags,
                            (struct trigger){value->programmaticEvent.event, edge});
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        return read_trigger(&options->started, stream, value->launchCompletionEvent.flags,
                            (struct trigger){value->launchCompletionEvent.event, edge});
    default:
        return attribute_set(&options->attributes, attribute->id, value);
    }
}

/* It fires as late as it may: when the kernel has ended. */
static CUresult record_trigger(struct trigger trigger, CUstream stream)
{
    if (!trigger.event)
        return CUDA_SUCCESS;
    TRY(on_cuEventRecord(trigger.event, stream));
    if (stream->capture)
        trigger.event->frontier.data.items[0] = trigger.edge;
    return CUDA_SUCCESS;
}

CUresult on_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **values,
                             void **extra)
{
    if (!config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;

    CUstream stream = config->hStream;
    TRY(stream_resolve_for_work(&stream));

    struct launch_options options = {.attributes.priority = stream->priority};
    for (unsigned i = 0; i < config->numAttrs; i++)
        TRY(read_attribute(&config->attrs[i], stream, &options));
    if (options.attributes.device_update.enabled && !stream->capture)
        return CUDA_ERROR_INVALID_VALUE;

    TRY(function_resolve(&function, stream->context));
    if (function->module->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;

    struct operation *operation;
    const CUDA_KERNEL_NODE_PARAMS_v2 params = {.func = function,
                                               .gridDimX = config->gridDimX,
                                               .gridDimY = config->gridDimY,
                                               .gridDimZ = config->gridDimZ,
                                               .blockDimX = config->blockDimX,
                                               .blockDimY = config->blockDimY,
                                               .blockDimZ = config->blockDimZ,
                                               .sharedMemBytes = config->sharedMemBytes,
                                               .kernelParams = values,
                                               .extra = extra};
    TRY(launch_operation(&params, options.attributes, &operation));
    free(function->kept_launch);
    function->kept_launch = NULL;
    operation->kernel.stream_id = stream->capture ? 0 : stream->object.id;
    TRY(stream->capture ? capture_add_node(stream, operation, options.may_overlap)
                        : stream_submit(stream, operation));
    TRY(record_trigger(options.programmatic, stream));
    return record_trigger(options.started, stream);
}

CUresult on_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                           CUstream stream, void **values, void **extra)
{
    const CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x, block_y,
                                   block_z, shared, stream, NULL,    0};

    return on_cuLaunchKernelEx(&config, function, values, extra);
}

CUresult on_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned block_x, unsigned block_y,
                                      unsigned block_z, unsigned shared, CUstream stream,
                                      void **values)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    const CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x,      block_y,
                                   block_z, shared, stream, &cooperative, 1};

    return on_cuLaunchKernelEx(&config, function, values, NULL);
}
