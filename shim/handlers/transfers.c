/* shim/handlers/transfers.c: copies and memsets. */
#include "shim/handlers/handlers.h"
#include "shim/transfer.h"
#include "shim/watch.h"

/* A handler that watches `transfer` around the call. */
#define TRANSFER(name, params, args, on_stream, completion, transfer)                              \
    CUresult on_##name(const struct call *call, UNWRAP params)                                     \
    {                                                                                              \
        struct watch watch = watch_transfer(call, on_stream, completion, transfer);                \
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
