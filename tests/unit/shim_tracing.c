#include "shim/tracing/arguments.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "cupti/calls.h"
#include "cupti/lineage.h"

static const struct {
    const char *name;
    enum traced_kind kind;
} calls[] = {
    {"INVALID", TRACED_NOTHING},
    {"cuLaunchKernel_ptsz", TRACED_LAUNCH},
    {"cuLaunchCooperativeKernelMultiDevice", TRACED_WRITE},
    {"cuLaunchHostFunc_ptsz", TRACED_NOTHING},
    {"cuGraphLaunch_ptsz", TRACED_GRAPH_LAUNCH},
    {"cuMemcpyHtoDAsync_v2", TRACED_WRITE},
    {"cuMemcpyDtoHAsync_v2_ptsz", TRACED_COPY},
    {"cuMemcpyAtoH_v2", TRACED_COPY},
    {"cuMemcpy", TRACED_COPY},
    {"cuMemcpy3DPeer", TRACED_COPY},
    {"cuMemcpyBatchAsync_v2", TRACED_COPY},
    {"cuFabricCpyBatchAsync", TRACED_COPY},
    {"cuStreamBeginRecaptureToGraph_ptsz", TRACED_STREAM_CHANGE},
    {"cuStreamWriteValue32_v2", TRACED_WRITE},
    {"cuMemFreeAsync_ptsz", TRACED_FREE},
    {"cuMemUnmap", TRACED_FREE},
    {"cuStreamBeginCaptureToGraph", TRACED_STREAM_CHANGE},
    {"cuDevicePrimaryCtxReset_v2", TRACED_STATE_CHANGE},
    {"cuDevicePrimaryCtxRetain", TRACED_NOTHING},
    {"cuGraphExecEventWaitNodeSetEvent", TRACED_STATE_CHANGE},
    {"cuGraphExecGetFlags", TRACED_NOTHING},
};

enum { CALL_COUNT = sizeof calls / sizeof *calls };

static bool enabled[CALL_COUNT];

static CUptiResult name_call(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    (void)domain;
    *name = id < CALL_COUNT ? calls[id].name : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static CUptiResult enable_call(uint32_t enable, CUpti_SubscriberHandle subscriber,
                               CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    (void)subscriber, (void)domain;
    enabled[id] = enable;
    return id == 2 ? CUPTI_ERROR_INVALID_PARAMETER : CUPTI_SUCCESS;
}

Test(calls, are_sorted_by_name_even_if_the_driver_lacks_one)
{
    static const uint64_t zeros[16];

    libcupti.cuptiGetCallbackName = name_call;
    libcupti.cuptiEnableCallback = enable_call;
    cr_assert_eq(calls_enable(NULL), CUPTI_SUCCESS);
    for (uint32_t id = 0; id < CALL_COUNT; id++) {
        CUpti_CallbackData data = {.functionName = calls[id].name, .functionParams = zeros};
        struct traced_call call = calls_describe(id, &data);

        cr_expect_eq(call.kind, calls[id].kind, "%s", calls[id].name);
        cr_expect_eq(enabled[id], call.kind != TRACED_NOTHING, "%s", calls[id].name);
        if (call.kind == TRACED_LAUNCH)
            cr_expect_eq(call.stream, CU_STREAM_PER_THREAD);
    }
}

Test(lineage, ends_at_the_node_that_was_described)
{
    enum { FIRST = 1, PROGRAMS_CLONE, IN_EXEC, SHIMS_CLONE, IN_PROBED_EXEC };

    lineage_note_clone(PROGRAMS_CLONE, FIRST);
    lineage_note_clone(IN_EXEC, PROGRAMS_CLONE);
    lineage_begin_at(PROGRAMS_CLONE);
    lineage_note_clone(SHIMS_CLONE, PROGRAMS_CLONE);
    lineage_note_clone(IN_PROBED_EXEC, SHIMS_CLONE);
    cr_assert_eq(lineage_origin(IN_EXEC), PROGRAMS_CLONE);
    cr_assert_eq(lineage_origin(IN_PROBED_EXEC), PROGRAMS_CLONE);
    cr_assert_eq(lineage_origin(FIRST), FIRST);
}

Test(lineage, keeps_live_nodes_and_the_recently_dead)
{
    enum { ORIGIN = 1, LIVE, FIRST_DEAD, LAST_DEAD = 300000 };

    lineage_note_clone(LIVE, ORIGIN);
    for (uint64_t node = FIRST_DEAD; node <= LAST_DEAD; node++) {
        lineage_note_clone(node, ORIGIN);
        lineage_note_end(node);
    }
    cr_assert_eq(lineage_origin(LIVE), ORIGIN);
    cr_assert_eq(lineage_origin(LAST_DEAD - 100000), ORIGIN);
    cr_assert_eq(lineage_origin(FIRST_DEAD), FIRST_DEAD);
}

static bool survive(uint32_t count, uint32_t size)
{
    static unsigned char value[8192];
    static void *params[200];
    struct kernel *kernel = calloc(1, sizeof *kernel + count * sizeof *kernel->params);
    CUDA_KERNEL_NODE_PARAMS launch = {.kernelParams = params};

    memset(value, 7, sizeof value);
    for (kernel->param_count = 0; kernel->param_count < count; kernel->param_count++) {
        params[kernel->param_count] = value;
        kernel->params[kernel->param_count].size = size;
    }
    params[count] = (void *)1;
    struct arguments *arguments = arguments_keep(&launch);

    memset(value, 0, sizeof value);
    bool whole = arguments_restore(arguments, kernel, &launch);

    cr_assert(!whole || ((unsigned char *)launch.kernelParams[count - 1])[size - 1] == 7);
    arguments_free(arguments);
    free(kernel);
    return whole;
}

Test(arguments, are_kept_whole_or_not_claimed)
{
    cr_assert(survive(3, 4096));
    cr_assert(survive(128, 8));
    cr_assert_not(survive(3, 4097));
    cr_assert_not(survive(129, 8));
}
