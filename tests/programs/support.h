/* What the C programs here share. They use the driver's public API alone, as of CUDA 12.4, and
 * any error ends them with status 1. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) require((call) == CUDA_SUCCESS, #call, __LINE__)
#define REQUIRE(condition) require(condition, #condition, __LINE__)

enum { BLOCK = 64, COUNT = 100, BYTES = COUNT * sizeof(float) };

/* These are set by start_cuda. The stream does not block on the legacy one. */
extern CUcontext context;
extern CUmodule module;
extern CUstream stream;

static inline void require(bool holds, const char *what, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d failed: %s\n", line, what);
    exit(1);
}

bool has_word(char **argv, const char *word);

/* The number in the argument "NAME=number". */
unsigned option(char **argv, const char *name, unsigned fallback);

void start_cuda(void);
CUstream new_stream(void);
CUfunction find_kernel(const char *symbol);
const char *kernels_path(void);

/* Device memory that holds first, first + 1 and so on. */
CUdeviceptr new_floats(unsigned count, float first);

void print_hex(const void *bytes, size_t size);

/* Waits for the device, downloads, and prints a line of hex. */
void print_device(CUdeviceptr address, size_t size);

/* out = in * factor; out = left + right; and values += 1, with both pointers inside a struct. */
#define SCALE "_Z5scalePfPKffj"
void scale(CUstream on, CUdeviceptr out, CUdeviceptr in, float factor, unsigned count);
void add(CUstream on, CUdeviceptr out, CUdeviceptr left, CUdeviceptr right, unsigned count);
void increment(CUstream on, CUdeviceptr values, unsigned count, CUdeviceptr never_read);

void begin_capture(void);
CUgraph end_capture(void);

/* Destroys the graph at once, as PyTorch does. */
CUgraphExec instantiate(CUgraph graph);

/* Work that is queued behind the gate does not start until it is opened. */
void close_gate(CUstream on);
void open_gate(void);

static inline unsigned blocks_for(unsigned count)
{
    return (count + BLOCK - 1) / BLOCK;
}
