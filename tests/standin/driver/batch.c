#include "batch.h"

#include "context.h"
#include "gate.h"
#include "handlers.h"
#include "region.h"
#include "stream.h"

enum { MAX_STEPS = 255 };

typedef CUstreamBatchMemOpParams step;

static bool is_wait(const step *given)
{
    return given->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
           given->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

/* The size of the word that it names, or 0. A wait and a write have the same fields. */
static size_t word_size(const step *given)
{
    switch (given->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return sizeof(uint32_t);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return sizeof(uint64_t);
    default:
        return 0;
    }
}

static CUresult check_step(const step *given)
{
    unsigned flags = given->waitValue.flags;

    if (given->operation == CU_STREAM_MEM_OP_BARRIER)
        return given->memoryBarrier.flags <= CU_STREAM_MEMORY_BARRIER_TYPE_GPU
                   ? CUDA_SUCCESS
                   : CUDA_ERROR_INVALID_VALUE;
    if (given->operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
        (is_wait(given) && (flags & CU_STREAM_WAIT_VALUE_FLUSH)))
        return CUDA_ERROR_NOT_SUPPORTED;

    size_t size = word_size(given);
    CUdeviceptr address = given->waitValue.address;
    if (!size || address % size || !regions_cover(address, size) ||
        flags > (is_wait(given) ? CU_STREAM_WAIT_VALUE_NOR : CU_STREAM_WRITE_VALUE_DEFAULT))
        return CUDA_ERROR_INVALID_VALUE;

    const struct region *region = region_find(address);
    return region->kind == REGION_MANAGED || region_is_host_only(region) ? CUDA_ERROR_INVALID_VALUE
                                                                         : CUDA_SUCCESS;
}

CUresult batch_operation(const CUDA_BATCH_MEM_OP_NODE_PARAMS *params, struct operation **out)
{
    size_t bytes = params->count * sizeof(step);
    CUcontext context;

    if (!params->ctx || !params->count || params->count > MAX_STEPS || !params->paramArray ||
        params->flags)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(context_resolve(params->ctx, &context));
    for (unsigned i = 0; i < params->count; i++)
        TRY(check_step(&params->paramArray[i]));
    *out = operation_create(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, context);
    (*out)->batch = *params;
    (*out)->batch.paramArray = memcpy(allocate(bytes), params->paramArray, bytes);
    return CUDA_SUCCESS;
}

bool batch_can_become(const struct operation *current, const struct operation *wanted)
{
    if (current->context != wanted->context || current->batch.count != wanted->batch.count)
        return false;
    for (unsigned i = 0; i < current->batch.count; i++) {
        const step *a = &current->batch.paramArray[i];
        const step *b = &wanted->batch.paramArray[i];

        if (a->operation != b->operation ||
            (!word_size(a) && a->memoryBarrier.flags != b->memoryBarrier.flags))
            return false;
    }
    return true;
}

static bool wait_is_over(const step *wait, const void *word)
{
    bool wide = word_size(wait) == sizeof(uint64_t);
    /* A narrow word goes in the upper half, so that it wraps as a wide one does. */
    uint64_t found = wide ? __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE)
                          : (uint64_t)__atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE)
                                << 32;
    uint64_t value = wide ? wait->waitValue.value64 : (uint64_t)wait->waitValue.value << 32;

    switch (wait->waitValue.flags) {
    case CU_STREAM_WAIT_VALUE_EQ:
        return found == value;
    case CU_STREAM_WAIT_VALUE_AND:
        return found & value;
    case CU_STREAM_WAIT_VALUE_NOR:
        return ~(found | value) >> (wide ? 0 : 32);
    default:
        return (int64_t)(found - value) >= 0;
    }
}

static CUresult run_step(const step *given, CUcontext context)
{
    CUdeviceptr address = given->waitValue.address;
    struct ptx_span span;

    if (!word_size(given))
        return CUDA_SUCCESS;
    if (!region_span_for_kernel((struct accessor){.context = context}, address, &span) ||
        word_size(given) > span.base + span.size - address) {
        complain("a stream memory operation cannot reach %#llx", address);
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    }

    void *word = (char *)span.host + (address - span.base);
    if (is_wait(given))
        return wait_is_over(given, word) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (word_size(given) == sizeof(uint64_t))
        __atomic_store_n((uint64_t *)word, given->writeValue.value64, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint32_t *)word, given->writeValue.value, __ATOMIC_RELEASE);
    return CUDA_SUCCESS;
}

CUresult batch_run(const struct operation *operation, unsigned *next)
{
    for (; *next < operation->batch.count; ++*next)
        TRY(run_step(&operation->batch.paramArray[*next], operation->context));
    return CUDA_SUCCESS;
}

CUresult on_cuStreamBatchMemOp_v2(CUstream stream, unsigned count, step *steps, unsigned flags)
{
    struct operation *operation;

    TRY(stream_resolve_for_work(&stream));
    TRY(batch_operation(&(CUDA_BATCH_MEM_OP_NODE_PARAMS){stream->context, count, steps, flags},
                        &operation));
    return stream_submit(stream, operation);
}

CUresult on_cuStreamBatchMemOp(CUstream stream, unsigned count, step *steps, unsigned flags)
{
    return on_cuStreamBatchMemOp_v2(stream, count, steps, flags);
}

static CUresult submit_one(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address,
                           uint64_t value, unsigned flags)
{
    step only = {
        .waitValue = {.operation = type, .address = address, .value64 = value, .flags = flags}};

    return on_cuStreamBatchMemOp_v2(stream, 1, &only, 0);
}

CUresult on_cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult on_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                   unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}

CUresult on_cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult on_cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                   unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}

CUresult on_cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                 unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value,
                      flags & ~(unsigned)CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
}

CUresult on_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                    unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}

CUresult on_cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                 unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value,
                      flags & ~(unsigned)CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
}

CUresult on_cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                    unsigned flags)
{
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}
