/* shim/handlers/transfers.c: copies and memsets. */
#include "shim/handlers/handlers.h"
#include "shim/transfer.h"
#include "shim/watch.h"

/* The shim cannot read an array, but once a call has returned it can read what the host got. */
static struct transfer as_seen(struct transfer transfer, enum completion completion)
{
    if (transfer.from_array && transfer.kind == OP_DOWNLOAD && !transfer.has_gaps &&
        completion == RETURNS_WHEN_DONE)
        return transfer_linear(OP_DOWNLOAD, transfer.target.base, transfer.target.base,
                               transfer.target.size);
    return transfer;
}

/* A handler that watches `transfer` around the call. */
#define TRANSFER(name, params, args, on_stream, completion, transfer)                              \
    CUresult on_##name(const struct call *call, UNWRAP params)                                     \
    {                                                                                              \
        struct watch watch =                                                                       \
            watch_transfer(call, on_stream, completion, as_seen(transfer, completion));            \
        return watch_end(&watch, REAL(call, name)(UNWRAP args));                                   \
    }

/* The same for an entry and its asynchronous form, which takes a stream last. */
#define TRANSFERS(blocking, asynchronous, params, args, transfer)                                  \
    TRANSFER(blocking, params, args, NULL, RETURNS_WHEN_DONE, transfer)                            \
    TRANSFER(asynchronous, (UNWRAP params, CUstream stream), (UNWRAP args, stream), stream,        \
             RETURNS_EARLY, transfer)

#define NOTHING ((struct transfer){0})

// clang-format off
TRANSFERS(cuMemcpy, cuMemcpyAsync,
          (CUdeviceptr target, CUdeviceptr source, size_t size), (target, source, size),
          transfer_unified(target, source, size))
TRANSFERS(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2,
          (CUdeviceptr target, const void *source, size_t size), (target, source, size),
          transfer_from_host(target, (uintptr_t)source, size))
TRANSFERS(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2,
          (void *target, CUdeviceptr source, size_t size), (target, source, size),
          transfer_to_host((uintptr_t)target, source, size))
TRANSFERS(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2,
          (CUdeviceptr target, CUdeviceptr source, size_t size), (target, source, size),
          transfer_linear(OP_COPY, target, source, size))
TRANSFERS(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, (const CUDA_MEMCPY2D *copy), (copy),
          copy ? transfer_2d(copy) : NOTHING)
TRANSFERS(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, (const CUDA_MEMCPY3D *copy), (copy),
          copy ? transfer_3d(copy) : NOTHING)
TRANSFERS(cuMemcpyPeer, cuMemcpyPeerAsync,
          (CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from, size_t size),
          (target, to, source, from, size), transfer_linear(OP_COPY, target, source, size))
TRANSFERS(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, (const CUDA_MEMCPY3D_PEER *copy), (copy),
          copy ? transfer_3d_peer(copy) : NOTHING)
TRANSFER(cuMemcpyWithAttributesAsync,
         (CUdeviceptr target, CUdeviceptr source, size_t size, CUmemcpyAttributes *attributes,
          CUstream stream),
         (target, source, size, attributes, stream), stream, RETURNS_EARLY,
         transfer_unified(target, source, size))
TRANSFER(cuMemcpy3DWithAttributesAsync,
         (CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags, CUstream stream),
         (copy, flags, stream), stream, RETURNS_EARLY, copy ? transfer_3d_batched(copy) : NOTHING)

TRANSFERS(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2,
          (void *target, CUarray source, size_t offset, size_t size),
          (target, source, offset, size), transfer_from_array((uintptr_t)target, true, size))
TRANSFERS(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2,
          (CUarray target, size_t offset, const void *source, size_t size),
          (target, offset, source, size), transfer_into_array(size))
TRANSFER(cuMemcpyAtoD_v2, (CUdeviceptr target, CUarray source, size_t offset, size_t size),
         (target, source, offset, size), NULL, RETURNS_WHEN_DONE,
         transfer_from_array(target, false, size))
TRANSFER(cuMemcpyDtoA_v2, (CUarray target, size_t offset, CUdeviceptr source, size_t size),
         (target, offset, source, size), NULL, RETURNS_WHEN_DONE, transfer_into_array(size))
TRANSFER(cuMemcpyAtoA_v2,
         (CUarray target, size_t target_offset, CUarray source, size_t offset, size_t size),
         (target, target_offset, source, offset, size), NULL, RETURNS_WHEN_DONE,
         transfer_into_array(size))

#define WRITE_VALUE(bits) \
    TRANSFER(cuStreamWriteValue##bits##_v2, \
             (CUstream stream, CUdeviceptr target, cuuint##bits##_t value, unsigned flags), \
             (stream, target, value, flags), stream, RETURNS_EARLY, \
             transfer_memset(target, 0, sizeof value, 1))
WRITE_VALUE(32)
WRITE_VALUE(64)

#define MEMSETS(bits, type) \
    TRANSFERS(cuMemsetD##bits##_v2, cuMemsetD##bits##Async, \
              (CUdeviceptr target, type value, size_t count), (target, value, count), \
              transfer_memset(target, 0, count * sizeof value, 1)) \
    TRANSFERS(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async, \
              (CUdeviceptr target, size_t pitch, type value, size_t width, size_t height), \
              (target, pitch, value, width, height), \
              transfer_memset(target, pitch, width * sizeof value, height))
MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)
// clang-format on
