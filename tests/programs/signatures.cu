/* Kernels for tests/test_signatures_images.py, which compiles them and never runs them. */
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void

KERNEL plain(float *out, const __half *in, const void *ignored, char step)
{
    out[threadIdx.x] = __half2float(in[threadIdx.x * step]) + 1;
}

struct view {
    int stride;
    double *values;
    int unused_sizes[2];
};

static __device__ __noinline__ double at(view tensor, int index)
{
    return tensor.values[index * tensor.stride];
}

KERNEL structs(view out, view in)
{
    out.values[threadIdx.x * out.stride] = 2 * at(in, threadIdx.x);
}

struct list {
    const float *items[3];
};

KERNEL indexed(list in, float *out)
{
    out[blockIdx.x] = 2 * *in.items[blockIdx.x];
}

KERNEL chosen(float *even, float *odd, float **published, float *kept)
{
    *(blockIdx.x % 2 ? odd : even) = 0;
    *published = kept;
}

KERNEL only_from_hopper(int *out)
{
#if __CUDA_ARCH__ >= 900
    *out = 1;
#endif
}

/* Its offset differs between architectures. */
struct alignas(64) aligned {
    char bytes[128];
};

KERNEL over_aligned(char *out, char *other, aligned in)
{
    *out = *other = in.bytes[3];
}

/* Past 4352 bytes, a cubin describes parameters by another kind of record. */
struct large {
    char bytes[20000];
};

KERNEL very_large(char *out, large in, short last)
{
    *out = in.bytes[19999] + last;
}

KERNEL nothing()
{
}
