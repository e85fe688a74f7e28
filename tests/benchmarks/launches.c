/* Launches a small kernel of three pointers, step after step, among as many live allocations as a
 * model has tensors. Then prints the most memory that it has used, in MiB, on the host and on the
 * device.
 *
 *   steps=N    the first is a warm-up, and the others are issued from `measured`
 *   kernels=N  in each step
 *   replay     in a graph */
#include "../programs/peak_memory.h"
#include "../programs/support.h"

enum { TENSORS = 512 };

static CUdeviceptr tensors[TENSORS];
static CUfunction kernel;
static CUgraphExec exec;

static void issue(unsigned kernels)
{
    if (exec)
        CHECK(cuGraphLaunch(exec, stream));
    for (unsigned i = 0; !exec && i < kernels; i++)
        CHECK(cuLaunchKernel(kernel, blocks_for(COUNT), 1, 1, BLOCK, 1, 1, 0, stream,
                             (void *[]){&tensors[(i + 1) % TENSORS], &tensors[i % TENSORS],
                                        &tensors[(i + 7) % TENSORS], &(unsigned){COUNT}},
                             NULL));
}

/* A profiler finds it by its name. */
__attribute__((noipa)) static void measured(unsigned kernels)
{
    issue(kernels);
    __asm__ volatile("");
}

static size_t free_on_device(void)
{
    size_t available;
    size_t total;

    CHECK(cuMemGetInfo(&available, &total));
    return available;
}

int main(int argc, char **argv)
{
    unsigned kernels = option(argv, "kernels", 100);
    size_t total;
    float result;

    (void)argc;
    start_cuda();
    kernel = find_kernel("_Z3addPfPKfS1_j");
    for (unsigned i = 0; i < TENSORS; i++)
        tensors[i] = new_floats(COUNT, (float)i);
    if (has_word(argv, "replay")) {
        begin_capture();
        issue(kernels);
        exec = instantiate(end_capture());
    }
    for (unsigned step = 0; step < option(argv, "steps", 2); step++) {
        (step ? measured : issue)(kernels);
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuMemcpyDtoH(&result, tensors[1], sizeof result));
    }
    CHECK(cuDeviceTotalMem(&total, 0));
    printf("%f %f\n", peak_resident_mib(), (double)(total - free_on_device()) / (1 << 20));
    return 0;
}
