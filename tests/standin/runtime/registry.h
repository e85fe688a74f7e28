/* tests/standin/runtime/registry.h: the kernels and variables that nvcc's start-up code registers,
 * found by their host addresses. An image goes to the driver when it is first needed.
 *
 * Safe from any thread. A function that returns false has set the last error. */
#pragma once

#include "runtime.h"

/* `entry` is a kernel's host stub, or a cudaKernel_t. */
bool registry_kernel(const void *entry, CUkernel *kernel);
bool registry_function(const void *entry, CUfunction *function);

/* What goes to cuLaunchKernel. The driver takes either kind of handle, and so that an interposer
 * meets both, runtime 12 passes a CUfunction and runtime 13 a CUkernel. */
bool registry_launch_handle(const void *entry, CUfunction *handle);

/* The host stub of a kernel that the driver names by either handle. */
bool registry_host_stub(CUfunction function, CUkernel kernel, void **stub);

bool registry_variable(const void *host_variable, CUdeviceptr *address, size_t *size);
