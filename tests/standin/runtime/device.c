/* Questions about the devices and versions, and waiting for a whole device. */
#include "runtime.h"

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = RUNTIME_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = driver_load();
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 0;
    return QUERY(cuDeviceGetCount, count);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    return QUERY(cuDeviceGetAttribute, value, (CUdevice_attribute)attribute, device);
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int size, int device)
{
    return QUERY(cuDeviceGetPCIBusId, id, size, device);
}

cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer)
{
    return QUERY(cuDeviceCanAccessPeer, can_access, device, peer);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    return CALL(cuCtxGetStreamPriorityRange, least, greatest);
}

cudaError_t cudaDeviceSynchronize(void)
{
    if (!runtime_bind_context())
        return cudaPeekAtLastError();
    return runtime_result(DRIVER(cuCtxSynchronize)());
}
