/* tests/standin/runtime/runtime.h: what every runtime call does around its driver call: start the
 * driver, give the thread a context, and keep the thread's last error.
 *
 * RUNTIME_MAJOR, 12 or 13, says which library is being built. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#include "driver.h"

#define RUNTIME_VERSION (RUNTIME_MAJOR == 12 ? 12090 : 13000)

/* Each passes a result on, and keeps a failure as the thread's last error. */
cudaError_t runtime_error(cudaError_t error);
cudaError_t runtime_result(CUresult result);

/* A function of the runtime's internals that returns false has set the last error. */
bool runtime_start(void);
bool runtime_bind_context(void);

/* The thread's context, once runtime_bind_context() has succeeded. */
CUcontext runtime_context(void);

/* Changes whenever a reset destroys what was loaded into a context. */
unsigned runtime_reset_count(void);

/* A driver call that needs a context, and one that must not create any. They cannot share a helper
 * macro: cuda.h would rename `name` on the way. */
#define CALL(name, ...)                                                                            \
    (runtime_bind_context() ? runtime_result(((name##_type)driver_address(                         \
                                  DRIVER_##name, DEFAULT_STREAM))(__VA_ARGS__))                    \
                            : cudaPeekAtLastError())
#define QUERY(name, ...)                                                                           \
    (runtime_start() ? runtime_result(((name##_type)driver_address(DRIVER_##name,                  \
                                                                   DEFAULT_STREAM))(__VA_ARGS__))  \
                     : cudaPeekAtLastError())

static inline CUdeviceptr device_address(const void *pointer)
{
    return (CUdeviceptr)(uintptr_t)pointer;
}

static inline void *device_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

/* Guards a cast between a runtime structure and its twin in the driver API. */
#define ASSERT_SAME_SIZE(runtime_type, driver_type)                                                \
    _Static_assert(sizeof(runtime_type) == sizeof(driver_type), #runtime_type)
