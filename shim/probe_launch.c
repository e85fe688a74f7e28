#include "shim/probe_launch.h"

#include "shim/driver.h"
#include "shim/recorder.h"

enum { WARP = 32, BYTES_PER_THREAD = 128, MAX_BLOCKS_PER_TASK = 512 };

_Static_assert(offsetof(struct probe_few, tasks) == offsetof(struct probe_many, tasks),
               "a short probe is the start of a long one");
_Static_assert(sizeof(struct probe_many) <= 4096, "every GPU takes 4 KiB of parameters");

CUDA_KERNEL_NODE_PARAMS probe_kernel(const struct context *context, struct probe_many *probe,
                                     void **param)
{
    uint32_t tasks = probe->header.task_count;
    uint64_t longest = 1;

    for (uint32_t i = 0; i < tasks; i++)
        longest = larger(longest, probe->tasks[i].size);
    uint64_t warps = (longest - 1) / (WARP * BYTES_PER_THREAD) + 1;
    uint64_t threads = smaller(warps * WARP, PROBE_MAX_THREADS);

    probe->header.asserts.logs = context->phase_logs;
    *param = probe;
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = tasks <= PROBE_FEW_TASKS ? context->probe_few : context->probe_many,
        .gridDimX = (unsigned)smaller((warps * WARP - 1) / threads + 1, MAX_BLOCKS_PER_TASK),
        .gridDimY = tasks ? tasks : 1,
        .gridDimZ = 1,
        .blockDimX = (unsigned)threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .kernelParams = param,
    };
}

bool probe_launch(const struct context *context, struct probe_many *probe, CUstream stream)
{
    void *param;
    CUDA_KERNEL_NODE_PARAMS kernel = probe_kernel(context, probe, &param);

    return recorder_check(driver.cuLaunchKernel(kernel.func, kernel.gridDimX, kernel.gridDimY, 1,
                                                kernel.blockDimX, 1, 1, 0, stream, &param, NULL),
                          "launch a probe");
}

bool probe_tell_checker(const struct context *context, uint64_t state, struct moment moment,
                        CUstream stream)
{
    void *params[] = {&state, &moment.step, &moment.replay};

    return recorder_check(
        driver.cuLaunchKernel(context->tell_checker, 1, 1, 1, 1, 1, 1, 0, stream, params, NULL),
        "launch a probe");
}

static void mark_done(void *frame)
{
    __atomic_store_n((uint32_t *)frame, FRAME_DONE, __ATOMIC_RELEASE);
}

bool probe_close_frame(const struct frame *frame, CUstream stream)
{
    return driver.cuLaunchHostFunc(stream, mark_done, frame->host) == CUDA_SUCCESS;
}
