/* tests/standin/driver/module.h: modules, libraries, and the two kinds of kernel handle.
 *
 * Ownership: a module belongs to one context and owns its functions. A library belongs to none.
 * It owns its kernels, and a module in each context that has used it. */
#pragma once

#include "counters.h"
#include "device.h"
#include "image.h"
#include "object.h"
#include "support.h"

/* The attributes that a program can set. */
struct kernel_options {
    int max_dynamic_shared;
    int shared_carveout;
};

/* What cuLaunchGrid uses. Any other launch of the function wipes it. */
struct kept_launch {
    unsigned block[3];
    unsigned shared_bytes;
    size_t argument_bytes;
    char arguments[4096];
};

struct CUmod_st {
    struct object object;
    CUcontext context;
    CUlibrary library; /* NULL if the module owns its image */
    struct image *image;
    ARRAY(CUfunction) functions;
};

struct CUfunc_st {
    struct object object;
    CUmodule module;
    CUkernel kernel; /* NULL unless the module is a library's */
    struct ptx_kernel *code;
    struct kernel_counters *counters;
    struct kernel_options options;
    struct kept_launch *kept_launch;       /* owned; NULL until a part of it is set */
    bool overrides[CU_FUNC_ATTRIBUTE_MAX]; /* set here, so the kernel's value no longer applies */
};

struct CUlib_st {
    struct object object;
    struct image *image;
    ARRAY(CUkernel) kernels;
    ARRAY(CUmodule) modules;
};

struct CUkern_st {
    struct object object;
    CUlibrary library;
    struct ptx_kernel *code;
    struct kernel_options options[MAX_DEVICES];
    ARRAY(CUfunction) functions; /* one for each context */
};

void module_destroy(CUmodule module);

/* Accepts a function, or a kernel cast to one, which then means its function in `context`. */
CUresult function_resolve(CUfunction *function, CUcontext context);
