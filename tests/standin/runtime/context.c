/* Starting the driver, and the primary context that each thread uses. */
#include <pthread.h>
#include <stdatomic.h>

#include "runtime.h"

enum { MAX_DEVICES = 16 };

static cudaError_t start_error;
static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;
static CUcontext primary_contexts[MAX_DEVICES];
static atomic_uint reset_count;
static _Thread_local int chosen_device;

static void start_once(void)
{
    /* Any driver of the same major version will do. */
    if (driver_load() < RUNTIME_MAJOR * 1000)
        start_error = cudaErrorInsufficientDriver;
    else
        start_error = (cudaError_t)DRIVER(cuInit)(0);
}

bool runtime_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_once);
    return runtime_error(start_error) == cudaSuccess;
}

CUcontext runtime_context(void)
{
    CUcontext context = NULL;

    return DRIVER(cuCtxGetCurrent)(&context) == CUDA_SUCCESS ? context : NULL;
}

bool runtime_bind_context(void)
{
    return runtime_start() && (runtime_context() || cudaSetDevice(chosen_device) == cudaSuccess);
}

unsigned runtime_reset_count(void)
{
    return reset_count;
}

cudaError_t cudaSetDevice(int device)
{
    if (!runtime_start())
        return cudaPeekAtLastError();
    if (device < 0 || device >= MAX_DEVICES)
        return runtime_error(cudaErrorInvalidDevice);

    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&primary_lock);
    if (!primary_contexts[device])
        result = DRIVER(cuDevicePrimaryCtxRetain)(&primary_contexts[device], device);
    CUcontext context = primary_contexts[device];
    pthread_mutex_unlock(&primary_lock);
    if (result != CUDA_SUCCESS)
        return runtime_result(result);

    chosen_device = device;
    return runtime_result(DRIVER(cuCtxSetCurrent)(context));
}

cudaError_t cudaGetDevice(int *device)
{
    if (!runtime_start())
        return cudaPeekAtLastError();
    if (runtime_context())
        return QUERY(cuCtxGetDevice, device);
    *device = chosen_device;
    return cudaSuccess;
}

cudaError_t cudaDeviceReset(void)
{
    int device = 0;
    if (cudaGetDevice(&device) != cudaSuccess)
        return cudaPeekAtLastError();

    pthread_mutex_lock(&primary_lock);
    CUresult result = DRIVER(cuDevicePrimaryCtxReset)(device);
    if (result == CUDA_SUCCESS && primary_contexts[device]) {
        primary_contexts[device] = NULL;
        result = DRIVER(cuDevicePrimaryCtxRelease)(device);
    }
    reset_count++;
    pthread_mutex_unlock(&primary_lock);
    return runtime_result(result == CUDA_SUCCESS ? DRIVER(cuCtxSetCurrent)(NULL) : result);
}
