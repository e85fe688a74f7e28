/* shim/tracing/arguments.h: keeps a launch's arguments without knowing their number or sizes, which
 * only the driver can tell and a callback may not ask. Whatever may be an argument is copied,
 * through the kernel, so that a word past the list's end cannot fault. */
#pragma once

#include "shim/cuda_api.h"
#include "shim/kernel_table.h"

struct arguments;

/* For a launch that the driver accepted. NULL when out of memory. */
struct arguments *arguments_keep(const CUDA_KERNEL_NODE_PARAMS *launch);
void arguments_free(struct arguments *arguments);

uint64_t arguments_size(const struct arguments *arguments);

/* Points the launch at the copies. False if they do not cover all the kernel's parameters. */
bool arguments_restore(struct arguments *arguments, const struct kernel *kernel,
                       CUDA_KERNEL_NODE_PARAMS *launch);
