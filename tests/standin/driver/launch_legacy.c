/* The launches of CUDA 3, whose shape and arguments are set on the function beforehand. */
#include "gate.h"
#include "handlers.h"
#include "module.h"

static CUresult prepare(CUfunction function)
{
    if (!object_is(function, OBJECT_FUNCTION))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!function->kept_launch)
        function->kept_launch = allocate(sizeof(*function->kept_launch));
    return CUDA_SUCCESS;
}

CUresult on_cuFuncSetBlockShape(CUfunction function, int x, int y, int z)
{
    TRY(prepare(function));
    if (x <= 0 || y <= 0 || z <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    function->kept_launch->block[0] = x;
    function->kept_launch->block[1] = y;
    function->kept_launch->block[2] = z;
    return CUDA_SUCCESS;
}

CUresult on_cuFuncSetSharedSize(CUfunction function, unsigned bytes)
{
    TRY(prepare(function));
    function->kept_launch->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult on_cuParamSetSize(CUfunction function, unsigned bytes)
{
    TRY(prepare(function));
    if (bytes > sizeof(function->kept_launch->arguments))
        return CUDA_ERROR_INVALID_VALUE;
    function->kept_launch->argument_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult on_cuParamSetv(CUfunction function, int offset, void *value, unsigned bytes)
{
    TRY(prepare(function));
    if (!value || offset < 0 || (size_t)offset + bytes > sizeof(function->kept_launch->arguments))
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(function->kept_launch->arguments + offset, value, bytes);
    return CUDA_SUCCESS;
}

CUresult on_cuParamSeti(CUfunction function, int offset, unsigned value)
{
    return on_cuParamSetv(function, offset, &value, sizeof(value));
}

CUresult on_cuParamSetf(CUfunction function, int offset, float value)
{
    return on_cuParamSetv(function, offset, &value, sizeof(value));
}

CUresult on_cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    TRY(prepare(function));

    struct kept_launch *kept = function->kept_launch;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, kept->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &kept->argument_bytes, CU_LAUNCH_PARAM_END};
    if (!kept->block[0])
        stop("%s: the block shape is unset, or was wiped by a launch, which is undefined behaviour",
             gate_current_entry()->symbol);

    function->kept_launch = NULL;
    CUresult result = on_cuLaunchKernel(function, width, height, 1, kept->block[0], kept->block[1],
                                        kept->block[2], kept->shared_bytes, stream, NULL, extra);
    function->kept_launch = kept;
    return result;
}

CUresult on_cuLaunchGrid(CUfunction function, int width, int height)
{
    return on_cuLaunchGridAsync(function, width, height, NULL);
}

CUresult on_cuLaunch(CUfunction function)
{
    return on_cuLaunchGrid(function, 1, 1);
}
