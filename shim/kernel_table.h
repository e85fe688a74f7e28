/* shim/kernel_table.h: what kernels exist. Each is asked about once and described once in the
 * report. Call without the recorder's lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shim/cuda_api.h"
#include "signatures/signature.h"

struct kernel_param {
    uint32_t offset;
    uint32_t size;
    uint8_t dtype; /* of what it points at, by the kernel's name */
};

/* Never changed or freed, since a graph may outlive its kernel's module. */
struct kernel {
    uint32_t id;
    const char *name; /* demangled */
    bool selected;
    bool ends_step;
    bool has_layout;
    bool layout_from_cubin;
    enum signature_source signature;
    struct word_use *uses; /* one for each word of the arguments, if there is a signature */
    uint8_t *habits;       /* one for each word too; shim/rest.c changes these, under the lock */
    uint32_t args_size;
    uint32_t param_count;
    struct kernel_param params[];
};

/* `handle` is a CUfunction or a CUkernel. NULL when out of memory. */
const struct kernel *kernel_table_find(CUfunction handle);

/* Nothing in a handle says which kind it is, so the shim notes those that it sees handed out. */
void kernel_table_note_library_kernel(CUkernel handle);

/* After an unload, when the driver may give the same handles to other kernels. */
void kernel_table_forget_handles(void);
