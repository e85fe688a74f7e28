#include "shim/tracing/own_calls.h"

#include <string.h>

#include "shim/cuda_api.h"

/* The probes' launch, and what a checker calls that would count as bypassing the hooks. */
#define OWN_CALLS(X)                                                                               \
    X(cuLaunchKernel,                                                                              \
      (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,   \
       unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **params,  \
       void **extra),                                                                              \
      (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, params,  \
       extra))                                                                                     \
    X(cuMemcpyDtoHAsync_v2, (void *target, CUdeviceptr source, size_t size, CUstream stream),      \
      (target, source, size, stream))                                                              \
    X(cuMemcpyHtoDAsync_v2,                                                                        \
      (CUdeviceptr target, const void *source, size_t size, CUstream stream),                      \
      (target, source, size, stream))                                                              \
    X(cuModuleUnload, (CUmodule module), (module))

static entry_finder *find_in_driver;
static _Thread_local bool is_open;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_CALL(name, params, args)                                                            \
    static __typeof__(name) *_Atomic real_##name;                                                  \
    static CUresult own_##name params                                                              \
    {                                                                                              \
        is_open = true;                                                                            \
        CUresult result = real_##name args;                                                        \
        is_open = false;                                                                           \
        return result;                                                                             \
    }
OWN_CALLS(DEFINE_CALL)
// NOLINTEND(bugprone-macro-parentheses)

static void *find_own(const char *wanted)
{
    void *entry = find_in_driver(wanted);

#define MATCH_CALL(name, params, args)                                                             \
    if (entry && strcmp(wanted, #name) == 0) {                                                     \
        real_##name = entry;                                                                       \
        return own_##name;                                                                         \
    }
    OWN_CALLS(MATCH_CALL)
    return entry;
}

entry_finder *own_calls_finder(entry_finder *find)
{
    find_in_driver = find;
    return find_own;
}

bool own_call_is_open(void)
{
    return is_open;
}
