#include "shim/driver.h"

struct driver driver;

const char *driver_bind(void *(*find)(const char *))
{
    const char *missing = NULL;

#define BIND_CALL(name)                                                                            \
    driver.name = find(#name);                                                                     \
    missing = driver.name ? missing : #name;
    DRIVER_CALLS(BIND_CALL)
#undef BIND_CALL
    return missing;
}

const char *driver_error_name(CUresult result)
{
    const char *name = NULL;

    return driver.cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

bool driver_error_is_sticky(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_TENSOR_MEMORY_LEAK ||
           result == CUDA_ERROR_CONTAINED || result == CUDA_ERROR_MPS_CLIENT_TERMINATED ||
           result == CUDA_ERROR_EXTERNAL_DEVICE ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

CUstreamCaptureMode capture_mode_relax(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void capture_mode_restore(CUstreamCaptureMode mode)
{
    driver.cuThreadExchangeStreamCaptureMode(&mode);
}
