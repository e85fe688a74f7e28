/* Questions about functions and kernels. Each family of calls refuses the other's handles. */
#include "context.h"
#include "device.h"
#include "gate.h"
#include "handlers.h"
#include "launch.h"
#include "module.h"

enum { REGISTERS_PER_THREAD = 32 };

static CUresult check_handle(const void *handle, enum object_kind kind)
{
    if (!handle)
        return CUDA_ERROR_INVALID_VALUE;
    return object_is(handle, kind) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult check_query(const void *handle, enum object_kind kind, const void *out)
{
    return out ? check_handle(handle, kind) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_parameter(const struct ptx_kernel *code, size_t index, size_t *offset,
                              size_t *size)
{
    const struct ptx_signature *signature = ptx_kernel_signature(code);

    if (index >= signature->param_count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = signature->params[index].offset;
    if (size)
        *size = signature->params[index].size;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(const struct ptx_kernel *code, const struct kernel_options *options,
                              CUfunction_attribute attribute, int *value)
{
    const struct ptx_signature *signature = ptx_kernel_signature(code);
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {
        [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = (int)launch_max_block_threads(signature),
        [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)signature->static_shared_bytes,
        [CU_FUNC_ATTRIBUTE_NUM_REGS] = REGISTERS_PER_THREAD,
        [CU_FUNC_ATTRIBUTE_PTX_VERSION] = DEVICE_SM,
        [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = DEVICE_SM,
        [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = options->max_dynamic_shared,
        [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = options->shared_carveout,
    };

    if (attribute >= CU_FUNC_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    *value = values[attribute];
    return CUDA_SUCCESS;
}

static CUresult set_attribute(const struct ptx_kernel *code, struct kernel_options *options,
                              CUfunction_attribute attribute, int value)
{
    int static_shared = (int)ptx_kernel_signature(code)->static_shared_bytes;

    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
        value <= DEVICE_SHARED_PER_BLOCK_OPT_IN - static_shared)
        options->max_dynamic_shared = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
             value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED)
        options->shared_carveout = value;
    else if (attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
             attribute < CU_FUNC_ATTRIBUTE_MAX)
        unimplemented("a cluster attribute");
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult on_cuFuncGetName(const char **name, CUfunction function)
{
    TRY(check_query(function, OBJECT_FUNCTION, name));
    *name = ptx_kernel_signature(function->code)->name;
    return CUDA_SUCCESS;
}

CUresult on_cuFuncGetModule(CUmodule *module, CUfunction function)
{
    TRY(check_query(function, OBJECT_FUNCTION, module));
    *module = function->module;
    return CUDA_SUCCESS;
}

CUresult on_cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    TRY(check_query(function, OBJECT_FUNCTION, offset));
    return get_parameter(function->code, index, offset, size);
}

CUresult on_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    TRY(check_query(function, OBJECT_FUNCTION, value));
    return get_attribute(function->code, &function->options, attribute, value);
}

CUresult on_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    TRY(check_handle(function, OBJECT_FUNCTION));
    TRY(set_attribute(function->code, &function->options, attribute, value));
    function->overrides[attribute] = true;
    return CUDA_SUCCESS;
}

/* A preference, which a driver is free to ignore. */
CUresult on_cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference)
{
    TRY(check_handle(function, OBJECT_FUNCTION));
    return preference <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* A function is loaded by the call that makes its handle. */
CUresult on_cuFuncLoad(CUfunction function)
{
    return check_handle(function, OBJECT_FUNCTION);
}

CUresult on_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    TRY(check_query(function, OBJECT_FUNCTION, state));
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    return CUDA_SUCCESS;
}

CUresult on_cuKernelGetName(const char **name, CUkernel kernel)
{
    TRY(check_query(kernel, OBJECT_KERNEL, name));
    *name = ptx_kernel_signature(kernel->code)->name;
    return CUDA_SUCCESS;
}

CUresult on_cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    TRY(check_query(kernel, OBJECT_KERNEL, library));
    *library = kernel->library;
    return CUDA_SUCCESS;
}

CUresult on_cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    TRY(check_query(kernel, OBJECT_KERNEL, function));
    *function = (CUfunction)kernel;
    return function_resolve(function, NULL);
}

CUresult on_cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    TRY(check_query(kernel, OBJECT_KERNEL, offset));
    return get_parameter(kernel->code, index, offset, size);
}

CUresult on_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                                 CUdevice device)
{
    TRY(check_query(kernel, OBJECT_KERNEL, value));
    TRY(device_check(device));
    return get_attribute(kernel->code, &kernel->options[device], attribute, value);
}

CUresult on_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                                 CUdevice device)
{
    TRY(check_handle(kernel, OBJECT_KERNEL));
    TRY(device_check(device));
    TRY(set_attribute(kernel->code, &kernel->options[device], attribute, value));
    for (size_t i = 0; i < kernel->functions.count; i++) {
        CUfunction function = kernel->functions.items[i];

        if (!function->overrides[attribute] && function->module->context->device == device)
            TRY(set_attribute(kernel->code, &function->options, attribute, value));
    }
    return CUDA_SUCCESS;
}

CUresult on_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function,
                                                        int block_threads, size_t dynamic_shared)
{
    TRY(function_resolve(&function, NULL));
    if (!blocks || block_threads <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    *blocks = (int)launch_resident_blocks(function, (uint64_t)block_threads, dynamic_shared);
    return CUDA_SUCCESS;
}

CUresult on_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                                 int block_threads,
                                                                 size_t dynamic_shared,
                                                                 unsigned flags)
{
    if (flags > CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)
        return CUDA_ERROR_INVALID_VALUE;
    return on_cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_threads,
                                                          dynamic_shared);
}

CUresult on_cuOccupancyMaxPotentialBlockSize(int *grid_blocks, int *block_threads,
                                             CUfunction function,
                                             CUoccupancyB2DSize shared_for_block,
                                             size_t dynamic_shared, int thread_limit)
{
    int most_resident_threads = 0;

    TRY(function_resolve(&function, NULL));
    if (!grid_blocks || !block_threads || thread_limit < 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (!thread_limit || thread_limit > DEVICE_MAX_BLOCK_THREADS)
        thread_limit = DEVICE_MAX_BLOCK_THREADS;

    *grid_blocks = *block_threads = 0;
    for (int threads = thread_limit; threads > 0; threads = (threads - 1) & -DEVICE_WARP_SIZE) {
        size_t shared = shared_for_block ? shared_for_block(threads) : dynamic_shared;
        int blocks = (int)launch_resident_blocks(function, (uint64_t)threads, shared);

        if (blocks * threads > most_resident_threads) {
            most_resident_threads = blocks * threads;
            *grid_blocks = blocks * DEVICE_MULTIPROCESSORS;
            *block_threads = threads;
        }
    }
    return CUDA_SUCCESS;
}

CUresult on_cuOccupancyMaxActiveClusters(int *clusters, CUfunction function,
                                         const CUlaunchConfig *config)
{
    struct kernel_attributes attributes = {0};

    TRY(function_resolve(&function, NULL));
    if (!clusters || !config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            TRY(attribute_set(&attributes, config->attrs[i].id, &config->attrs[i].value));

    uint64_t blocks =
        (uint64_t)attributes.cluster[0] * attributes.cluster[1] * attributes.cluster[2];
    uint64_t threads = (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
    if (!blocks || blocks > DEVICE_MAX_CLUSTER_BLOCKS)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    *clusters = (int)(launch_resident_blocks(function, threads, config->sharedMemBytes) *
                      DEVICE_MULTIPROCESSORS / blocks);
    return CUDA_SUCCESS;
}
