/* shim/handlers/launches.c: kernel launches, and the life of kernel handles. */
#include <stdio.h>

#include "shim/handlers/handlers.h"
#include "shim/recorder.h"
#include "shim/watch.h"

CUresult on_cuLaunchKernel(const struct call *call, CUfunction function, unsigned grid_x,
                           unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                           unsigned block_z, unsigned shared_bytes, CUstream stream, void **params,
                           void **extra)
{
    CUDA_KERNEL_NODE_PARAMS launch = {function, grid_x,       grid_y, grid_z, block_x, block_y,
                                      block_z,  shared_bytes, params, extra,  NULL,    NULL};
    struct watch watch = watch_kernel(call, stream, &launch);

    return watch_end(&watch,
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

    return watch_end(&watch, REAL(call, cuLaunchCooperativeKernel)(function, grid_x, grid_y, grid_z,
                                                                   block_x, block_y, block_z,
                                                                   shared_bytes, stream, params));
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
    return watch_end(&watch, REAL(call, cuLaunchKernelEx)(config, function, params, extra));
}

CUresult on_cuLibraryGetKernel(const struct call *call, CUkernel *kernel, CUlibrary library,
                               const char *name)
{
    CUresult result = REAL(call, cuLibraryGetKernel)(kernel, library, name);

    if (result == CUDA_SUCCESS)
        kernel_table_note_library_kernel(*kernel);
    return result;
}

CUresult on_cuLibraryUnload(const struct call *call, CUlibrary library)
{
    kernel_table_forget_handles();
    return REAL(call, cuLibraryUnload)(library);
}

CUresult on_cuModuleUnload(const struct call *call, CUmodule module)
{
    kernel_table_forget_handles();
    return REAL(call, cuModuleUnload)(module);
}

static CUresult note_unseen(atomic_bool *noted, const char *name, CUresult result)
{
    char reason[128];

    if (result == CUDA_SUCCESS && !atomic_exchange(noted, true)) {
        snprintf(reason, sizeof reason, "the program calls %s, whose work is not recorded", name);
        recorder_note(gap_record(reason));
    }
    return result;
}

#define UNSEEN(handler, params, args)                                                              \
    CUresult on_##handler(const struct call *call, UNWRAP params)                                  \
    {                                                                                              \
        static atomic_bool noted;                                                                  \
        return note_unseen(&noted, #handler, REAL(call, handler)(UNWRAP args));                    \
    }
#include "shim/hooks.def"
