/* api/host.h: what the library needs of its process: the driver, and someone to watch the logs.
 * Both come from the shim where that is recording, and are otherwise the library's own. */
#pragma once

#include "phase/link.h"
#include "shim/cuda_api.h"

#define API_DRIVER_CALLS(X)                                                                        \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxPopCurrent_v2)                                                                          \
    X(cuCtxPushCurrent_v2)                                                                         \
    X(cuDeviceGet)                                                                                 \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuGetErrorName)                                                                              \
    X(cuInit)                                                                                      \
    X(cuLaunchKernel)                                                                              \
    X(cuCtxGetId)                                                                                  \
    X(cuMemAlloc_v2)                                                                               \
    X(cuMemFree_v2)                                                                                \
    X(cuMemHostGetDevicePointer_v2)                                                                \
    X(cuMemHostRegister_v2)                                                                        \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemcpyDtoHAsync_v2)                                                                        \
    X(cuMemcpyHtoDAsync_v2)                                                                        \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy_v2)                                                                          \
    X(cuStreamIsCapturing)                                                                         \
    X(cuStreamSynchronize)                                                                         \
    X(cuThreadExchangeStreamCaptureMode)

struct host {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE_CALL(name) __typeof__(name) *name;
    API_DRIVER_CALLS(DECLARE_CALL)
#undef DECLARE_CALL
    struct shim_link link;
};

/* Filled in once host_start has succeeded. */
extern struct host host;

/* These two give 0, or -1 with the API's error set: "cannot <action>". */
int host_start(void);
int host_check(CUresult result, const char *action);

/* A forked child has neither the logs nor a working driver. */
bool host_is_forked_child(void);
