/* tests/standin/driver/image.h: loaded device code, and the driver's side of the PTX executor. */
#pragma once

#include "ptx.h"
#include "region.h"

#include <cuda.h>

struct image;

/* A preserved `code` outlives the image. `context` is NULL for a library. */
CUresult image_open(const void *code, bool preserved, CUcontext context, struct image **out);
CUresult image_open_file(const char *path, CUcontext context, struct image **out);
/* Also frees the image's variables. */
void image_close(struct image *image);

CUresult image_kernel(struct image *image, const char *name, struct ptx_kernel **out);
/* NULL past the last. */
const char *image_kernel_name(struct image *image, size_t index);
CUresult image_variable(struct image *image, const char *name, CUdeviceptr *base, size_t *size);

/* Runs a kernel, and prints the reason for a fault. Needs no lock. */
CUresult image_run(struct ptx_kernel *kernel, struct accessor accessor,
                   const struct ptx_launch *launch, struct ptx_result *result);
