/* tests/standin/driver/image.h: loaded device code, and the driver's side of the PTX executor. */
#pragma once

#include "ptx.h"

#include <cuda.h>

struct image;

/* A preserved `code` outlives the image. */
CUresult image_open(const void *code, bool preserved, struct image **out);
CUresult image_open_file(const char *path, struct image **out);
/* Also frees the image's variables. */
void image_close(struct image *image);

CUresult image_kernel(struct image *image, const char *name, struct ptx_kernel **out);
CUresult image_variable(struct image *image, const char *name, CUdeviceptr *base, size_t *size);

/* Runs a kernel in `context`, and prints the reason for a fault. Needs no lock. */
CUresult image_run(struct ptx_kernel *kernel, CUcontext context, const struct ptx_launch *launch,
                   struct ptx_result *result);
