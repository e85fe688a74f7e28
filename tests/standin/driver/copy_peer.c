/* Copies between contexts. */
#include "context.h"
#include "copy.h"
#include "handlers.h"
#include "region.h"
#include "stream.h"

/* Refuses device memory that belongs to another context than the one named. */
static CUresult check_peer_operand(CUcontext context, CUmemorytype type, CUdeviceptr address)
{
    if (type != CU_MEMORYTYPE_DEVICE)
        return CUDA_SUCCESS;
    if (!object_is(context, OBJECT_CONTEXT) || !context->active)
        return CUDA_ERROR_INVALID_CONTEXT;

    const struct region *region = region_find(address);
    return region && region->kind == REGION_DEVICE && region->context != context
               ? CUDA_ERROR_INVALID_VALUE
               : CUDA_SUCCESS;
}

/* The synchronous form returns at once, but is ordered with all work in the three contexts. */
static CUresult copy_between_peers(const CUDA_MEMCPY3D_PEER *given, CUstream stream,
                                   enum copy_form form)
{
    CUDA_MEMCPY3D params;

    if (!given)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_peer_operand(given->srcContext, given->srcMemoryType, given->srcDevice));
    TRY(check_peer_operand(given->dstContext, given->dstMemoryType, given->dstDevice));
    _Static_assert(sizeof(params) == sizeof(*given), "contexts stand in the reserved fields");
    memcpy(&params, given, sizeof(params));
    params.reserved0 = params.reserved1 = NULL;
    if (form == ASYNCHRONOUS)
        return copy_submit(&params, stream, form);
    TRY(stream_resolve_for_wait(&stream));

    CUcontext contexts[] = {stream->context, given->srcContext, given->dstContext};
    struct task *earlier = task_create(NULL);
    for (size_t i = 0; i < COUNT_OF(contexts); i++)
        if (object_is(contexts[i], OBJECT_CONTEXT))
            context_order(contexts[i], earlier);
    stream_enqueue(stream, earlier);
    TRY(copy_submit(&params, stream, form));
    for (size_t i = 0; i < COUNT_OF(contexts); i++)
        if (object_is(contexts[i], OBJECT_CONTEXT))
            context_hold(contexts[i], stream->tail);
    return CUDA_SUCCESS;
}

static CUresult copy_linear_between_peers(CUdeviceptr target, CUcontext target_context,
                                          CUdeviceptr source, CUcontext source_context, size_t size,
                                          CUstream stream, enum copy_form form)
{
    const CUDA_MEMCPY3D_PEER params = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                       .srcDevice = source,
                                       .srcContext = source_context,
                                       .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                       .dstDevice = target,
                                       .dstContext = target_context,
                                       .WidthInBytes = size,
                                       .Height = 1,
                                       .Depth = 1};

    return copy_between_peers(&params, stream, form);
}

CUresult on_cuMemcpyPeer(CUdeviceptr target, CUcontext target_context, CUdeviceptr source,
                         CUcontext source_context, size_t size)
{
    return copy_linear_between_peers(target, target_context, source, source_context, size, NULL,
                                     SYNCHRONOUS);
}

CUresult on_cuMemcpyPeerAsync(CUdeviceptr target, CUcontext target_context, CUdeviceptr source,
                              CUcontext source_context, size_t size, CUstream stream)
{
    return copy_linear_between_peers(target, target_context, source, source_context, size, stream,
                                     ASYNCHRONOUS);
}

CUresult on_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *params)
{
    return copy_between_peers(params, NULL, SYNCHRONOUS);
}

CUresult on_cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *params, CUstream stream)
{
    return copy_between_peers(params, stream, ASYNCHRONOUS);
}
