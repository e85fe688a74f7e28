#include "shim/probe_launch.h"

#include "shim/driver.h"
#include "shim/recorder.h"

/* So many blocks fill any GPU, and beyond them each thread takes more. */
enum { BYTES_COPIED_PER_THREAD = 64, MAX_BLOCKS_PER_TASK = 2048 };

_Static_assert(offsetof(struct probe_few, tasks) == offsetof(struct probe_many, tasks),
               "a short probe is the start of a long one");
_Static_assert(sizeof(struct probe_many) <= 4096, "every GPU takes 4 KiB of parameters");

/* Enough for either layout, since a node's grid is frozen. */
static uint64_t threads_for(const struct probe_task *task)
{
    uint64_t copying = (task->size - 1) / BYTES_COPIED_PER_THREAD + 1;

    if (task->slot[LAYOUT_LEAN] & SLOT_VALUES)
        return copying;
    return larger(task->slot[LAYOUT_RICH] & SLOT_VALUES ? copying : 0,
                  chunk_count(task->chunking, task->size) *
                      lanes_per_chunk(task->chunking.chunk_bytes));
}

CUDA_KERNEL_NODE_PARAMS probe_kernel(const struct context *context, struct probe_many *probe,
                                     void **param)
{
    uint32_t tasks = probe->header.task_count;
    uint64_t needs[PROBE_MANY_TASKS];
    uint64_t most = 1;
    uint32_t blocks = 0;

    for (uint32_t i = 0; i < tasks; i++)
        most = larger(most, needs[i] = threads_for(&probe->tasks[i]));
    uint64_t threads = smaller((most + WARP - 1) / WARP * WARP, PROBE_MAX_THREADS);

    for (uint32_t i = 0; i < tasks; i++) {
        blocks += smaller((needs[i] - 1) / threads + 1, MAX_BLOCKS_PER_TASK);
        probe->tasks[i].blocks_end = blocks;
    }
    probe->header.asserts.logs = context->phase_logs;
    *param = probe;
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = tasks <= PROBE_FEW_TASKS ? context->probe_few : context->probe_many,
        .gridDimX = blocks ? blocks : 1,
        .gridDimY = 1,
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

    return recorder_check(driver.cuLaunchKernel(kernel.func, kernel.gridDimX, 1, 1,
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
