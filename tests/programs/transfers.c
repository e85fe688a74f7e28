/* Makes each form of copy and memset once. After each it prints its name and its kind, and then
 * downloads and prints the whole of its target, or for a download, of its source.
 * The build with CUDA_API_PER_THREAD_DEFAULT_STREAM calls the _ptds and _ptsz entries. */
#include <stdint.h>

#include "support.h"

enum { ROW = 32, ROWS = 4, SLICES = 2, PITCH = 48 };

static CUdeviceptr target;
static CUdeviceptr source;
static unsigned char *host;

static void finish(const char *kind, const char *call, CUresult result)
{
    require(result == CUDA_SUCCESS, call, __LINE__);
    printf("%.*s %s ", (int)strcspn(call, "("), call, kind);
    print_device(strcmp(kind, "download") == 0 ? source : target, BYTES);

    /* So that the next one changes bytes too. */
    for (size_t i = 0; i < BYTES; i++)
        host[i] = (unsigned char)(host[i] * 5 + i + 1);
}

#define TRY(kind, call) finish(kind, #call, call)
#define BOTH(kind, name, ...)                                                                      \
    finish(kind, #name, name(__VA_ARGS__));                                                        \
    finish(kind, #name "Async", name##Async(__VA_ARGS__, NULL))

static void linear_copies(void)
{
    BOTH("upload", cuMemcpyHtoD, target + 3, host, 101);
    BOTH("download", cuMemcpyDtoH, host, source + 5, 301);
    BOTH("copy", cuMemcpyDtoD, target + 8, source, 200);
    BOTH("upload", cuMemcpy, target, (uintptr_t)host, BYTES);
    BOTH("download", cuMemcpy, (uintptr_t)host, source, BYTES);
    BOTH("copy", cuMemcpy, target, source + 4, 64);
}

static void pitched_copies(void)
{
    CUDA_MEMCPY2D up = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = host,
        .srcPitch = ROW,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = target,
        .dstPitch = PITCH,
        .dstY = 1,
        .WidthInBytes = ROW,
        .Height = ROWS,
    };
    CUDA_MEMCPY3D down = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = source,
        .srcPitch = ROW,
        .srcHeight = ROWS,
        .srcZ = 1,
        .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = host,
        .dstPitch = PITCH,
        .dstHeight = ROWS,
        .WidthInBytes = ROW,
        .Height = ROWS,
        .Depth = SLICES,
    };

    BOTH("upload", cuMemcpy2D, &up);
    TRY("upload", cuMemcpy2DUnaligned(&up));
    BOTH("download", cuMemcpy3D, &down);
}

static void memsets(void)
{
    BOTH("memset", cuMemsetD8, target + 1, host[0], 33);
    BOTH("memset", cuMemsetD16, target + 2, host[0] + 0x100, 33);
    BOTH("memset", cuMemsetD32, target + 4, host[0] + 0x10000, 33);
    BOTH("memset", cuMemsetD2D8, target, PITCH, host[0], 7, ROWS);
    BOTH("memset", cuMemsetD2D16, target, PITCH, host[0] + 0x200, 7, ROWS);
    BOTH("memset", cuMemsetD2D32, target, PITCH, host[0] + 0x20000, 7, ROWS);
}

int main(int argc, char **argv)
{
    static unsigned char pageable[BYTES];

    (void)argc;
    start_cuda();
    target = new_floats(COUNT, 0.1F);
    source = new_floats(COUNT, 1000.1F);
    host = pageable;
    if (has_word(argv, "pinned"))
        CHECK(cuMemAllocHost((void **)&host, BYTES));
    memset(host, 7, BYTES);
    linear_copies();
    pitched_copies();
    memsets();
    return 0;
}
