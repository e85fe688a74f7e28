#include "shim/transfer.h"

#include "shim/driver.h"
#include "shim/recorder.h"

/* The shim reads the host's end of a copy, so it does not take the program's word for it: with
 * unified addressing the driver may accept a device pointer there. */
static bool is_on_host(uint64_t address, bool said_to_be)
{
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *answer = &type;
    enum memory_kind kind;

    recorder_lock();
    bool known = memory_kind_at(address, &kind);
    recorder_unlock();
    if (known)
        return kind == MEMORY_PINNED || (said_to_be && kind == MEMORY_MANAGED);
    if (!recorder_is_running())
        return said_to_be;

    CUstreamCaptureMode mode = capture_mode_relax();
    CUresult result = driver.cuPointerGetAttributes(1, &wanted, &answer, address);
    capture_mode_restore(mode);

    /* For pageable memory the driver either gives one of these or leaves the type at 0. */
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_INVALID_CONTEXT)
        recorder_check(result, "tell host memory from device memory");
    return type != CU_MEMORYTYPE_DEVICE;
}

static enum op_kind copy_kind(bool to_host, bool from_host)
{
    if (to_host)
        return from_host ? OP_OTHER : OP_DOWNLOAD;
    return from_host ? OP_UPLOAD : OP_COPY;
}

struct transfer transfer_linear(enum op_kind kind, uint64_t target, uint64_t source, size_t size)
{
    return (struct transfer){kind, {target, size}, {source, size}, false};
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
    struct transfer transfer = {
        .kind = copy_kind(box_is_on_host(&target), box_is_on_host(&source)),
        .target = box_range(&target, copy),
        .source = box_range(&source, copy),
    };

    /* Only the device's end is probed, but an upload is also read from the host's. */
    transfer.has_gaps = transfer.source.size != copied ||
                        (transfer.kind != OP_DOWNLOAD && transfer.target.size != copied);
    if (source.type == CU_MEMORYTYPE_ARRAY && transfer.kind == OP_DOWNLOAD)
        transfer.has_gaps = true;
    else if (source.type == CU_MEMORYTYPE_ARRAY || target.type == CU_MEMORYTYPE_ARRAY)
        transfer.kind = OP_OTHER;
    return transfer;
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

    return (struct transfer){OP_MEMSET, {target, size}, {0, 0}, size != rows * row_bytes};
}
