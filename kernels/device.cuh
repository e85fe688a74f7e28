/* kernels/device.cuh: what device code needs when clang builds it with no CUDA headers. */
#pragma once

#include <stdint.h>

#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL extern "C" __attribute__((global))
#define GLOBAL __attribute__((address_space(1)))

DEVICE void fence_system()
{
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

/* Only system scope reaches the host. */
DEVICE void release_to_host(uint64_t address, uint32_t value)
{
    asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
}

DEVICE uint32_t acquire_from_host(uint64_t address)
{
    uint32_t value;

    asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
    return value;
}

/* Gives the new count. */
DEVICE uint64_t count_up(uint64_t *counter)
{
    return (uint64_t)__nvvm_atom_add_gen_ll((long long *)counter, 1) + 1;
}
