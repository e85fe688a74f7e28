/* shim/images.h: which image each kernel came from, and so what its code says of it. Nothing is
 * kept if signatures are off. Call without the recorder's lock. */
#pragma once

#include "shim/cuda_api.h"
#include "signatures/signature.h"

/* What a load was given: an address or a path. */
struct load {
    const void *address;
    const char *path;
    bool preserved;
};

/* After the driver has accepted the image. */
void images_note_module(CUmodule module, struct load load);
void images_note_library(CUlibrary library, struct load load);

/* A kernel, function or module that the driver gave out for a library or one of its kernels. */
void images_note_kernel(CUkernel kernel, CUlibrary library);
void images_note_in_context(const void *handle, const void *parent);

/* A handle that goes into a graph. Any that is no library's kernel is ignored. */
void images_note_use(CUkernel handle);

/* Before the driver is asked to unload a module or library. */
void images_forget(const void *source);
void images_forget_context(CUcontext context);

/* Each pointer is for free(), or NULL. */
struct kernel_code {
    struct signature *signature;
    struct parameter *parameters; /* the cubin's, if they were asked for */
    uint32_t parameter_count;
};

/* Calls the driver, so the capture mode must be relaxed. */
struct kernel_code images_read_kernel(CUfunction handle, bool is_library_kernel, const char *symbol,
                                      bool wants_layout);
