/* Does a tensor map that the host encoded hold its plain address, and are its bytes repeatable? */
#include "question.h"
#include "tests/programs/support.h"

static CUresult encode(CUtensorMap *map, CUdeviceptr values, int junk)
{
    memset(map, junk, sizeof *map);
    return cuTensorMapEncodeTiled(map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2,
                                  (void *)(uintptr_t)values, // NOLINT(performance-no-int-to-ptr)
                                  (cuuint64_t[]){16, 4}, (cuuint64_t[]){64}, (cuuint32_t[]){16, 4},
                                  (cuuint32_t[]){1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                  CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

int main(void)
{
    CUtensorMap maps[2];

    start_cuda();
    CUdeviceptr values = new_floats(COUNT, 0);

    if (!answer_with_code("encoding", encode(&maps[0], values, 0)))
        return 0;
    CHECK(encode(&maps[1], values, 0xff));
    answer_whether("the address is at byte 0", !memcmp(&maps[0], &values, sizeof values));
    answer_whether("all its bytes are written", !memcmp(&maps[0], &maps[1], sizeof maps[0]));
    return 0;
}
