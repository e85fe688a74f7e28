/* One context's access to another's memory. */
#include "context.h"
#include "handlers.h"

/* NULL if there is none. */
static _Atomic uint64_t *find_peer(CUcontext context, uint64_t id)
{
    for (size_t i = 0; i < MAX_PEERS; i++)
        if (context->peer_ids[i] == id)
            return &context->peer_ids[i];
    return NULL;
}

bool context_reaches(CUcontext context, CUcontext owner)
{
    return owner == context || find_peer(context, owner->object.id);
}

static CUresult check_peer(CUcontext peer)
{
    return object_is(peer, OBJECT_CONTEXT) && peer->active && peer != context_current()
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult on_cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    CUcontext context = context_current();
    _Atomic uint64_t *unused = find_peer(context, 0);

    TRY(check_peer(peer));
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (peer->device == context->device)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (context_reaches(context, peer))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (!unused)
        return CUDA_ERROR_TOO_MANY_PEERS;
    *unused = peer->object.id;
    return CUDA_SUCCESS;
}

/* It does not wait, so queued work that needs the peer will fault. */
CUresult on_cuCtxDisablePeerAccess(CUcontext peer)
{
    TRY(check_peer(peer));

    _Atomic uint64_t *entry = find_peer(context_current(), peer->object.id);
    if (!entry)
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    *entry = 0;
    return CUDA_SUCCESS;
}
