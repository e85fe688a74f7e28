/* CUPTI's parameter structs name types that cuda.h declares only for the driver itself. */
#define __CUDA_API_VERSION_INTERNAL
#include "cupti/calls.h"

#include <fnmatch.h>
#include <generated_cuda_meta.h>
#include <string.h>

enum { MAX_CALLBACKS = 4096 };

typedef void decoder(const void *params, struct traced_call *call);

static void decode_launch(const void *params, struct traced_call *call)
{
    const cuLaunchKernel_params *p = params;

    call->stream = p->hStream;
    call->launch = (CUDA_KERNEL_NODE_PARAMS){
        p->f,         p->gridDimX,       p->gridDimY,     p->gridDimZ, p->blockDimX, p->blockDimY,
        p->blockDimZ, p->sharedMemBytes, p->kernelParams, p->extra,    NULL,         NULL};
}

static void decode_cooperative_launch(const void *params, struct traced_call *call)
{
    const cuLaunchCooperativeKernel_params *p = params;

    call->stream = p->hStream;
    call->launch = (CUDA_KERNEL_NODE_PARAMS){
        p->f,         p->gridDimX,       p->gridDimY,     p->gridDimZ, p->blockDimX, p->blockDimY,
        p->blockDimZ, p->sharedMemBytes, p->kernelParams, NULL,        NULL,         NULL};
}

static void decode_configured_launch(const void *params, struct traced_call *call)
{
    const cuLaunchKernelEx_params *p = params;
    const CUlaunchConfig *c = p->config;

    if (!c)
        return;
    call->stream = c->hStream;
    call->launch = (CUDA_KERNEL_NODE_PARAMS){
        p->f,         c->gridDimX,       c->gridDimY,     c->gridDimZ, c->blockDimX, c->blockDimY,
        c->blockDimZ, c->sharedMemBytes, p->kernelParams, p->extra,    NULL,         NULL};
}

/* These two are for calls whose first parameter it is. */
static void decode_address(const void *params, struct traced_call *call)
{
    memcpy(&call->address, params, sizeof call->address);
}

static void decode_stream(const void *params, struct traced_call *call)
{
    call->stream = *(const CUstream *)params;
}

static void decode_unmap(const void *params, struct traced_call *call)
{
    const cuMemUnmap_params *p = params;

    call->address = p->ptr;
    call->size = p->size;
}

/* By name, so that a newer CUPTI's calls are covered too. The first match counts. */
static const struct rule {
    const char *pattern;
    enum traced_kind kind;
    decoder *decode;
} rules[] = {
    {"cuLaunchKernel?(_ptsz)", TRACED_LAUNCH, decode_launch},
    {"cuLaunchKernelEx?(_ptsz)", TRACED_LAUNCH, decode_configured_launch},
    {"cuLaunchCooperativeKernel?(_ptsz)", TRACED_LAUNCH, decode_cooperative_launch},
    {"cuLaunchHostFunc*", TRACED_NOTHING, NULL},
    {"cuLaunch*", TRACED_WRITE, NULL},
    {"cuGraphLaunch*", TRACED_GRAPH_LAUNCH, NULL},
    {"cuMemcpy@(?to[AD]|Peer)*", TRACED_WRITE, NULL},
    {"cu@(Memcpy|FabricCpy)*", TRACED_COPY, NULL},
    {"cu@(Memset|MemBatchDecompress|StreamWriteValue|StreamBatchMemOp)*", TRACED_WRITE, NULL},
    {"cuMemFree@(_v2|Host|Async|Async_ptsz)", TRACED_FREE, decode_address},
    {"cu@(MemHostUnregister|IpcCloseMemHandle)", TRACED_FREE, decode_address},
    {"cuMemUnmap", TRACED_FREE, decode_unmap},
    {"cuStream@(Destroy|BeginCapture|BeginRecapture|WaitEvent)*", TRACED_STREAM_CHANGE,
     decode_stream},
    {"cu@(Module|Library)Unload", TRACED_STATE_CHANGE, NULL},
    {"cu@(Ctx|GreenCtx)@(Destroy|Detach|DisablePeerAccess)*", TRACED_STATE_CHANGE, NULL},
    {"cuDevicePrimaryCtx@(Reset|Release)*", TRACED_STATE_CHANGE, NULL},
    {"cu@(MemSetAccess|MemPoolSetAccess|StreamAttachMem)*", TRACED_STATE_CHANGE, NULL},
    {"cuGraph@(Exec*NodeSet|ExecUpdate|ExecDestroy|NodeSetEnabled)*", TRACED_STATE_CHANGE, NULL},
};

/* Each is written before its callback is turned on. */
static const struct rule *rule_of_callback[MAX_CALLBACKS];

static const struct rule *find_rule(const char *name)
{
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if (fnmatch(rules[i].pattern, name, FNM_EXTMATCH) == 0)
            return rules[i].kind == TRACED_NOTHING ? NULL : &rules[i];
    return NULL;
}

CUptiResult calls_enable(CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = CUPTI_SUCCESS;

    for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS && result == CUPTI_SUCCESS; id++) {
        const char *name = NULL;

        if (libcupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
            name)
            rule_of_callback[id] = find_rule(name);
        if (rule_of_callback[id])
            result = libcupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        /* A CUPTI that is newer than the driver knows calls that nobody can make. */
        if (result == CUPTI_ERROR_INVALID_PARAMETER)
            result = CUPTI_SUCCESS;
    }
    return result;
}

struct traced_call calls_describe(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    const struct rule *rule = id < MAX_CALLBACKS ? rule_of_callback[id] : NULL;
    struct traced_call call = {
        .kind = rule ? rule->kind : TRACED_NOTHING,
        .name = data->functionName,
        .correlation = data->correlationId,
        .context = data->context,
    };

    if (!rule || !rule->decode)
        return call;
    rule->decode(data->functionParams, &call);
    if (!call.stream)
        call.stream = strstr(call.name, "_ptsz") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    return call;
}
