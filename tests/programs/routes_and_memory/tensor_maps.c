/* Gives tensor maps of the middle of a long allocation to a kernel: one alone, and one in a struct.
 * The kernel ignores them, since only sm_90 could do otherwise, and prints nothing but "ok".
 *
 *   im2col     encode them for a convolution
 *   replaced   move the second one afterwards */
#include "support.h"

#define KERNEL                                                                                     \
    ".version 6.3\n.target sm_75\n.address_size 64\n"                                              \
    ".visible .entry maps(.param .u32 count, .param .align 64 .b8 map[128],\n"                     \
    "                     .param .align 64 .b8 bundle[256]) { ret; }\n"

enum { ARENA = 1 << 20, FIRST = 4096, SECOND = 65536, MOVED = 131072 };

static void encode(char **argv, CUtensorMap *map, CUtensorMapDataType type, CUdeviceptr address)
{
    cuuint64_t sizes[] = {16, 4, 2};
    cuuint64_t strides[] = {128, 1024};
    cuuint32_t ones[] = {1, 1, 1};

    if (has_word(argv, "im2col"))
        CHECK(cuTensorMapEncodeIm2col(map, type, 3, (void *)address, sizes, strides, (int[]){0},
                                      (int[]){0}, 8, 4, ones, 0, 0, 0, 0));
    else
        CHECK(cuTensorMapEncodeTiled(map, type, 3, (void *)address, sizes, strides,
                                     (cuuint32_t[]){8, 2, 1}, ones, 0, 0, 0, 0));
}

int main(int argc, char **argv)
{
    CUtensorMap map;
    struct {
        CUdeviceptr pointer;
        CUtensorMap map;
    } bundle = {0};
    unsigned count = 0;
    CUfunction kernel;
    CUdeviceptr arena;

    _Static_assert(sizeof bundle == 256, "as the kernel declares it");
    (void)argc;
    start_cuda();
    CHECK(cuModuleLoadData(&module, KERNEL));
    kernel = find_kernel("maps");
    CHECK(cuMemAlloc(&arena, ARENA));
    bundle.pointer = new_floats(COUNT, 0);
    encode(argv, &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, arena + FIRST);
    encode(argv, &bundle.map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, arena + SECOND);
    if (has_word(argv, "replaced"))
        CHECK(cuTensorMapReplaceAddress(&bundle.map, (void *)(arena + MOVED)));

    for (int captured = 0; captured < 2; captured++) {
        if (captured)
            begin_capture();
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&count, &map, &bundle},
                             NULL));
    }
    CHECK(cuGraphLaunch(instantiate(end_capture()), stream));
    CHECK(cuStreamSynchronize(stream));
    puts("ok");
    return 0;
}
