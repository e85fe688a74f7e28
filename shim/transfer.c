#include "shim/transfer.h"

#include <string.h>

#include "shim/driver.h"
#include "shim/recorder.h"

/* The shim reads the host's end of a copy, so it does not take the program's word for it: with
 * unified addressing the driver may accept a device pointer there. */
static bool is_on_host(uint64_t address, bool said_to_be)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_HOST_POINTER};
    unsigned type = 0;
    void *host = NULL;
    struct memory memory;

    recorder_lock();
    bool known = memory_find(address, &memory);
    recorder_unlock();
    if (known && memory.kind == MEMORY_MANAGED)
        return said_to_be && memory.devices == ALL_DEVICES; /* else the host may not touch it now */
    if (known && (memory.kind == MEMORY_PINNED || memory.kind == MEMORY_REGISTERED))
        return !memory.host_address;
    if (known && !(said_to_be && (memory.kind == MEMORY_POOL || memory.kind == MEMORY_MAPPED)))
        return false;
    if (!recorder_is_running())
        return said_to_be && !known;

    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuPointerGetAttributes(2, wanted, (void *[]){&type, &host}, address);
    capture_mode_restore(mode);

    /* The copy is about to get the same answer. */
    if (result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_DEINITIALIZED)
        return false;
    /* For pageable memory the driver either gives one of these or leaves the type at 0. */
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_INVALID_CONTEXT)
        recorder_check(result, "tell host memory from device memory");
    /* Host memory may have an address that only the device can use. */
    if (type == CU_MEMORYTYPE_HOST)
        return (uintptr_t)host == address;
    return !known && type != CU_MEMORYTYPE_DEVICE;
}

static enum op_kind copy_kind(bool to_host, bool from_host)
{
    if (to_host)
        return from_host ? OP_OTHER : OP_DOWNLOAD;
    return from_host ? OP_UPLOAD : OP_COPY;
}

struct transfer transfer_linear(enum op_kind kind, uint64_t target, uint64_t source, size_t size)
{
    return (struct transfer){.kind = kind, .target = {target, size}, .source = {source, size}};
}

struct transfer transfer_unified(uint64_t target, uint64_t source, size_t size)
{
    enum op_kind kind = copy_kind(is_on_host(target, false), is_on_host(source, false));

    return transfer_linear(kind, target, source, size);
}

struct transfer transfer_from_host(uint64_t target, uint64_t source, size_t size)
{
    return transfer_linear(copy_kind(false, is_on_host(source, true)), target, source, size);
}

struct transfer transfer_to_host(uint64_t target, uint64_t source, size_t size)
{
    return transfer_linear(copy_kind(is_on_host(target, true), false), target, source, size);
}

/* No probe can read an array, so a copy into one changes nothing that is recorded. */
struct transfer transfer_into_array(size_t size)
{
    return (struct transfer){.kind = OP_OTHER, .target = {0, size}};
}

struct transfer transfer_from_array(uint64_t target, bool said_to_be_host, size_t size)
{
    return (struct transfer){
        .kind = copy_kind(is_on_host(target, said_to_be_host), false),
        .target = {target, size},
        .from_array = true,
    };
}

/* One end of a 3D copy. */
struct box {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z;
    size_t pitch;
    size_t height;
};

static struct range box_range(const struct box *box, const CUDA_MEMCPY3D *copy)
{
    uint64_t base = box->type == CU_MEMORYTYPE_HOST ? (uintptr_t)box->host : box->device;
    uint64_t rows = (copy->Depth - 1) * box->height + copy->Height - 1;
    bool empty = !copy->WidthInBytes || !copy->Height || !copy->Depth;

    return (struct range){base + (box->z * box->height + box->y) * box->pitch + box->x,
                          empty ? 0 : rows * box->pitch + copy->WidthInBytes};
}

static bool box_is_on_host(const struct box *box)
{
    if (box->type == CU_MEMORYTYPE_HOST)
        return is_on_host((uintptr_t)box->host, true);
    return box->type == CU_MEMORYTYPE_UNIFIED && is_on_host(box->device, false);
}

struct transfer transfer_3d(const CUDA_MEMCPY3D *copy)
{
    struct box target = {copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstXInBytes,
                         copy->dstY,          copy->dstZ,    copy->dstPitch,  copy->dstHeight};
    struct box source = {copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcXInBytes,
                         copy->srcY,          copy->srcZ,    copy->srcPitch,  copy->srcHeight};
    uint64_t copied = copy->WidthInBytes * copy->Height * copy->Depth;

    if (target.type == CU_MEMORYTYPE_ARRAY)
        return transfer_into_array(copied);
    struct transfer transfer = {
        .kind = copy_kind(box_is_on_host(&target), box_is_on_host(&source)),
        .target = box_range(&target, copy),
        .from_array = source.type == CU_MEMORYTYPE_ARRAY,
    };

    if (transfer.from_array) {
        transfer.has_gaps = transfer.target.size != copied;
        return transfer;
    }
    transfer.source = box_range(&source, copy);
    transfer.source_rows =
        (struct rows){copy->WidthInBytes, source.pitch, copy->Height, source.height * source.pitch};
    /* Only the device's end is probed, but an upload is also read from the host's. */
    transfer.has_gaps = transfer.source.size != copied ||
                        (transfer.kind != OP_DOWNLOAD && transfer.target.size != copied);
    return transfer;
}

struct transfer transfer_3d_peer(const CUDA_MEMCPY3D_PEER *copy)
{
    CUDA_MEMCPY3D plain;

    /* The two differ only in that the contexts stand where the other has reserved fields. */
    _Static_assert(
        sizeof plain == sizeof *copy &&
            offsetof(CUDA_MEMCPY3D, reserved0) == offsetof(CUDA_MEMCPY3D_PEER, srcContext) &&
            offsetof(CUDA_MEMCPY3D, reserved1) == offsetof(CUDA_MEMCPY3D_PEER, dstContext),
        "a peer copy is laid out like a plain one");
    memcpy(&plain, copy, sizeof plain);
    return transfer_3d(&plain);
}

struct transfer transfer_3d_batched(const CUDA_MEMCPY3D_BATCH_OP *copy)
{
    const CUextent3D *extent = &copy->extent;
    const CUmemcpy3DOperand *source = &copy->src;
    const CUmemcpy3DOperand *target = &copy->dst;
    uint64_t elements = extent->width * extent->height * extent->depth;

    if (target->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return transfer_into_array(elements);
    /* Lengths are then in the array's elements, whose size the call does not give. */
    if (source->type != CU_MEMCPY_OPERAND_TYPE_POINTER) {
        struct transfer transfer = transfer_from_array(target->op.ptr.ptr, false, elements);

        transfer.kind = transfer.kind == OP_DOWNLOAD ? OP_DOWNLOAD : OP_OTHER;
        return transfer;
    }
    return transfer_3d(&(CUDA_MEMCPY3D){
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = source->op.ptr.ptr,
        .srcPitch = larger(source->op.ptr.rowLength, extent->width),
        .srcHeight = larger(source->op.ptr.layerHeight, extent->height),
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = target->op.ptr.ptr,
        .dstPitch = larger(target->op.ptr.rowLength, extent->width),
        .dstHeight = larger(target->op.ptr.layerHeight, extent->height),
        .WidthInBytes = extent->width,
        .Height = extent->height,
        .Depth = extent->depth,
    });
}

struct transfer transfer_2d(const CUDA_MEMCPY2D *copy)
{
    return transfer_3d(&(CUDA_MEMCPY3D){
        .srcXInBytes = copy->srcXInBytes,
        .srcY = copy->srcY,
        .srcMemoryType = copy->srcMemoryType,
        .srcHost = copy->srcHost,
        .srcDevice = copy->srcDevice,
        .srcPitch = copy->srcPitch,
        .dstXInBytes = copy->dstXInBytes,
        .dstY = copy->dstY,
        .dstMemoryType = copy->dstMemoryType,
        .dstHost = copy->dstHost,
        .dstDevice = copy->dstDevice,
        .dstPitch = copy->dstPitch,
        .WidthInBytes = copy->WidthInBytes,
        .Height = copy->Height,
        .Depth = 1,
    });
}

struct transfer transfer_memset(uint64_t target, size_t pitch, size_t row_bytes, size_t rows)
{
    uint64_t size = rows && row_bytes ? (rows - 1) * pitch + row_bytes : 0;

    return (struct transfer){
        .kind = OP_MEMSET, .target = {target, size}, .has_gaps = size != rows * row_bytes};
}

bool transfer_mem_op(const CUstreamBatchMemOpParams *operation, struct transfer *transfer)
{
    *transfer = (struct transfer){0};
    switch (operation->operation) {
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        *transfer = transfer_memset(operation->writeValue.address, 0, sizeof(uint32_t), 1);
        return true;
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        *transfer = transfer_memset(operation->writeValue.address, 0, sizeof(uint64_t), 1);
        return true;
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_BARRIER:
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
        return true;
    default:
        return false;
    }
}

void transfer_ask_reach(struct transfer *download)
{
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,     CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    };
    struct range source = download->source;
    unsigned type = 0;
    unsigned managed = 0;
    unsigned access = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
    uint64_t on_device = 0;
    struct range whole = {0};
    struct memory memory;

    recorder_lock();
    bool known = memory_find(source.base, &memory);
    recorder_unlock();
    if (known || download->from_array)
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuPointerGetAttributes(
        sizeof wanted / sizeof *wanted, wanted,
        (void *[]){&type, &managed, &access, &on_device, &whole.base, &whole.size}, source.base);

    capture_mode_restore(mode);
    download->source_is_reachable = result == CUDA_SUCCESS && type == CU_MEMORYTYPE_DEVICE &&
                                    !managed && access != CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE &&
                                    on_device == source.base && whole.base <= source.base &&
                                    source.size <= range_end(whole) - source.base;
}
