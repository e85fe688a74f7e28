/* Hands the application the driver's own functions. */
#include "runtime.h"

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *status)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (flags == cudaEnableDefault)
        flags = cudaEnablePerThreadDefaultStream;
#endif
    return QUERY(cuGetProcAddress, name, address, (int)version, flags,
                 (CUdriverProcAddressQueryResult *)status);
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **address, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status)
{
    int driver_version = driver_load();
    int version = driver_version < RUNTIME_VERSION ? driver_version : RUNTIME_VERSION;

    return cudaGetDriverEntryPointByVersion(name, address, (unsigned)version, flags, status);
}
