/* Prints the milliseconds that the device takes for a kernel that is given mib=N MiB of bfloat16
 * and touches one element. Under the shim, that is the time of its probes. With `copy`, it times a
 * copy of as many bytes. No two in a row have the same memory, so that no cache helps. */
#include "../programs/support.h"

enum { BUFFERS = 4, ROUNDS = 5, REPEATS = 8 };

static CUdeviceptr buffers[BUFFERS];
static CUdeviceptr element;
static size_t size;

static void copy(unsigned i)
{
    CHECK(
        cuMemcpyDtoDAsync(buffers[(2 * i + 1) % BUFFERS], buffers[2 * i % BUFFERS], size, stream));
}

static void touch(unsigned i)
{
    CHECK(cuLaunchKernel(find_kernel("_Z4copyI13__nv_bfloat16EvPT_PKS1_j"), 1, 1, 1, 1, 1, 1, 0,
                         stream, (void *[]){&element, &buffers[i % BUFFERS], &(unsigned){1}},
                         NULL));
}

static float best_round(void (*work)(unsigned))
{
    CUevent start;
    CUevent end;
    float best = 0;

    CHECK(cuEventCreate(&start, CU_EVENT_DEFAULT));
    CHECK(cuEventCreate(&end, CU_EVENT_DEFAULT));
    for (unsigned round = 0; round < ROUNDS; round++) {
        float time;

        CHECK(cuEventRecord(start, stream));
        for (unsigned i = 0; i < REPEATS; i++)
            work(i);
        CHECK(cuEventRecord(end, stream));
        CHECK(cuEventSynchronize(end));
        CHECK(cuEventElapsedTime(&time, start, end));
        best = round == 0 || time < best ? time : best;
    }
    return best / REPEATS;
}

int main(int argc, char **argv)
{
    (void)argc;
    size = (size_t)option(argv, "mib", 1) << 20;
    start_cuda();
    CHECK(cuMemAlloc(&element, 2));
    for (unsigned i = 0; i < BUFFERS; i++) {
        CHECK(cuMemAlloc(&buffers[i], size));
        CHECK(cuMemsetD16Async(buffers[i], 0x3f80 + i, size / 2, stream));
    }
    printf("%f\n", best_round(has_word(argv, "copy") ? copy : touch));
    return 0;
}
