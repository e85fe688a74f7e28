/* shim/handlers/batches.c: calls that make several transfers, each recorded as if it stood alone.
 * All their probes stand before or after the whole call. */
#include <stdlib.h>

#include "shim/handlers/handlers.h"
#include "shim/recorder.h"
#include "shim/transfer.h"
#include "shim/watch.h"

struct batch {
    struct watch *watches;
    size_t count; /* 0 if nothing is watched */
};

static struct batch begin_batch(size_t count)
{
    struct watch *watches = count ? calloc(count, sizeof *watches) : NULL;

    return (struct batch){watches, watches ? count : 0};
}

static CUresult end_batch(struct batch batch, size_t count, CUresult result)
{
    for (size_t i = 0; i < batch.count; i++)
        watch_end(&batch.watches[i], result);
    free(batch.watches);
    if (batch.count < count && result == CUDA_SUCCESS)
        recorder_stop(OUT_OF_MEMORY);
    return result;
}

/* A handler that watches `transfer` for each index `i`, if the call's lists are `given`. */
#define BATCH(name, params, args, given, transfer)                                                 \
    CUresult on_##name(const struct call *call, UNWRAP params)                                     \
    {                                                                                              \
        struct batch batch = begin_batch((given) ? count : 0);                                     \
                                                                                                   \
        for (size_t i = 0; i < batch.count; i++)                                                   \
            batch.watches[i] = watch_transfer(call, stream, RETURNS_EARLY, transfer);              \
        return end_batch(batch, count, REAL(call, name)(UNWRAP args));                             \
    }

// clang-format off
BATCH(cuMemcpyBatchAsync,
      (CUdeviceptr *targets, CUdeviceptr *sources, size_t *sizes, size_t count,
       CUmemcpyAttributes *attributes, size_t *attribute_starts, size_t attribute_count,
       size_t *failed, CUstream stream),
      (targets, sources, sizes, count, attributes, attribute_starts, attribute_count, failed,
       stream),
      targets && sources && sizes, transfer_unified(targets[i], sources[i], sizes[i]))
BATCH(cuMemcpyBatchAsync_v2,
      (CUdeviceptr *targets, CUdeviceptr *sources, size_t *sizes, size_t count,
       CUmemcpyAttributes *attributes, size_t *attribute_starts, size_t attribute_count,
       CUstream stream),
      (targets, sources, sizes, count, attributes, attribute_starts, attribute_count, stream),
      targets && sources && sizes, transfer_unified(targets[i], sources[i], sizes[i]))
BATCH(cuMemcpy3DBatchAsync,
      (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed, unsigned long long flags,
       CUstream stream),
      (count, copies, failed, flags, stream), copies, transfer_3d_batched(&copies[i]))
BATCH(cuMemcpy3DBatchAsync_v2,
      (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags, CUstream stream),
      (count, copies, flags, stream), copies, transfer_3d_batched(&copies[i]))
// clang-format on

CUresult on_cuStreamBatchMemOp_v2(const struct call *call, CUstream stream, unsigned count,
                                  CUstreamBatchMemOpParams *operations, unsigned flags)
{
    /* The driver refuses a longer list without reading it. */
    enum { MAX_OPERATIONS = 256 };
    static atomic_bool noted;
    struct batch batch = begin_batch(operations && count <= MAX_OPERATIONS ? count : 0);
    bool all_known = batch.count == count;

    for (size_t i = 0; i < batch.count; i++) {
        struct transfer transfer;

        all_known &= transfer_mem_op(&operations[i], &transfer);
        batch.watches[i] = watch_transfer(call, stream, RETURNS_EARLY, transfer);
    }
    CUresult result = end_batch(
        batch, batch.count, REAL(call, cuStreamBatchMemOp_v2)(stream, count, operations, flags));

    return all_known ? result
                     : note_unseen(&noted, "cuStreamBatchMemOp with an unknown operation", result);
}
