/* shim/handlers/launches.c: kernel launches. */
#include "shim/handlers/handlers.h"
#include "shim/needs.h"
#include "shim/watch.h"

static CUresult end_launch(struct watch *watch, CUfunction function, CUresult result)
{
    needs_expect_kernel(function);
    result = watch_end(watch, result);
    needs_expect_kernel(NULL);
    return result;
}

CUresult on_cuLaunchKernel(const struct call *call, CUfunction function, unsigned grid_x,
                           unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                           unsigned block_z, unsigned shared_bytes, CUstream stream, void **params,
                           void **extra)
{
    CUDA_KERNEL_NODE_PARAMS launch = {function, grid_x,       grid_y, grid_z, block_x, block_y,
                                      block_z,  shared_bytes, params, extra,  NULL,    NULL};
    struct watch watch = watch_kernel(call, stream, &launch);

    return end_launch(&watch, function,
                      REAL(call, cuLaunchKernel)(function, grid_x, grid_y, grid_z, block_x, block_y,
                                                 block_z, shared_bytes, stream, params, extra));
}

CUresult on_cuLaunchCooperativeKernel(const struct call *call, CUfunction function, unsigned grid_x,
                                      unsigned grid_y, unsigned grid_z, unsigned block_x,
                                      unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                      CUstream stream, void **params)
{
    CUDA_KERNEL_NODE_PARAMS launch = {function, grid_x,       grid_y, grid_z, block_x, block_y,
                                      block_z,  shared_bytes, params, NULL,   NULL,    NULL};
    struct watch watch = watch_kernel(call, stream, &launch);

    return end_launch(&watch, function,
                      REAL(call, cuLaunchCooperativeKernel)(function, grid_x, grid_y, grid_z,
                                                            block_x, block_y, block_z, shared_bytes,
                                                            stream, params));
}

CUresult on_cuLaunchKernelEx(const struct call *call, const CUlaunchConfig *config,
                             CUfunction function, void **params, void **extra)
{
    struct watch watch = {0};

    if (config)
        watch = watch_kernel(call, config->hStream,
                             &(CUDA_KERNEL_NODE_PARAMS){
                                 function, config->gridDimX, config->gridDimY, config->gridDimZ,
                                 config->blockDimX, config->blockDimY, config->blockDimZ,
                                 config->sharedMemBytes, params, extra, NULL, NULL});
    return end_launch(&watch, function,
                      REAL(call, cuLaunchKernelEx)(config, function, params, extra));
}
