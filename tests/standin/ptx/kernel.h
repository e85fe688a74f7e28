/* tests/standin/ptx/kernel.h: a translated kernel, compiled when it first runs. */
#pragma once

#include "compiler.h"
#include "translate.h"

#include <pthread.h>
#include <stdatomic.h>

struct ptx_kernel {
    /* The module sets these, and they never change. */
    struct ptx_kernel *next;
    const struct ptx_device *device;
    struct translation translation;
    uint64_t *variable_addresses;

    pthread_mutex_t lock; /* guards the two builds */
    struct compiled quick;
    struct compiled optimised;
    _Atomic uint64_t nanoseconds_in_quick_build;
};

/* Frees what is not in the module's arena. */
void kernel_release(struct ptx_kernel *kernel);
