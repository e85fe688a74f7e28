/* shim/driver.h: the driver entries that the shim calls for itself. They never pass a hook, and
 * all exist in driver 12.4. */
#pragma once

#include <stdbool.h>

#include "shim/cuda_api.h"
#include "shim/graph/driver_calls.h"

enum { OLDEST_DRIVER = 12040 };

#define DRIVER_CALLS(X)                                                                            \
    GRAPH_DRIVER_CALLS(X)                                                                          \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetUuid_v2)                                                                          \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuDevicePrimaryCtxRelease_v2)                                                                \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDriverGetVersion)                                                                          \
    X(cuFuncGetModule)                                                                             \
    X(cuFuncGetName)                                                                               \
    X(cuFuncGetParamInfo)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuGraphEventRecordNodeGetEvent)                                                              \
    X(cuGraphEventWaitNodeGetEvent)                                                                \
    X(cuKernelGetFunction)                                                                         \
    X(cuKernelGetName)                                                                             \
    X(cuKernelGetParamInfo)                                                                        \
    X(cuLaunchHostFunc)                                                                            \
    X(cuLaunchKernel)                                                                              \
    X(cuLibraryGetKernelCount)                                                                     \
    X(cuMemGetAddressRange_v2)                                                                     \
    X(cuMemHostGetDevicePointer_v2)                                                                \
    X(cuMemHostRegister_v2)                                                                        \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamCreate)                                                                              \
    X(cuStreamGetCtx)                                                                              \
    X(cuStreamIsCapturing)                                                                         \
    X(cuStreamQuery)                                                                               \
    X(cuThreadExchangeStreamCaptureMode)

struct driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE_CALL(name) __typeof__(name) *name;
    DRIVER_CALLS(DECLARE_CALL)
#undef DECLARE_CALL
};

extern struct driver driver;

/* Returns the name of an entry that the driver lacks, or NULL. */
const char *driver_bind(void *(*find)(const char *));

const char *driver_error_name(CUresult result);

/* Whether the context is ruined, by any kernel; every later call then fails the same way. */
bool driver_error_is_sticky(CUresult result);

/* Brackets calls that would otherwise invalidate a capture in progress. */
CUstreamCaptureMode capture_mode_relax(void);
void capture_mode_restore(CUstreamCaptureMode mode);
