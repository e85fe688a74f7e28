/* Batched copies, arrays, tensor maps, the oldest launches, and events of whole contexts. */
#include "fixture.h"

TestSuite(rare_calls, .init = start_gpu);

Test(rare_calls, a_batch_reads_each_source_when_its_attribute_says)
{
    CUstream stream = new_stream(0);
    unsigned values[] = {1, 1};
    CUdeviceptr sources[] = {(uintptr_t)&values[0], (uintptr_t)&values[1]};
    CUdeviceptr targets[] = {new_word(), new_word()};
    size_t sizes[] = {4, 8};
    size_t starts[] = {0, 1};
    CUmemcpyAttributes attributes[] = {
        {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL},
        {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}};

    RETURNS(cuMemcpyBatchAsync(targets, sources, sizes, 2, attributes, starts, 2, stream),
            CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(read_word(targets[0]), 0);
    sizes[1] = 4;
    RETURNS(cuMemcpyBatchAsync(targets, sources, sizes, 2, attributes, starts, 2, NULL),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemcpyBatchAsync(targets, sources, sizes, 2, attributes, starts + 1, 1, stream),
            CUDA_ERROR_INVALID_VALUE);
    OK(cuMemcpyBatchAsync(targets, sources, sizes, 2, attributes, starts, 2, stream));
    values[0] = values[1] = 2;
    cr_assert_eq(read_word(targets[0]), 1);
    cr_assert_eq(read_word(targets[1]), 2);
}

Test(rare_calls, an_array_is_copied_in_whole_elements_within_its_bounds)
{
    const unsigned values[] = {1, 2, 3, 4};
    CUdeviceptr word = new_word();
    CUarray array;

    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){2, 2, CU_AD_FORMAT_UNSIGNED_INT32, 1}));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                   .srcHost = values,
                                   .srcPitch = 8,
                                   .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .dstArray = array,
                                   .WidthInBytes = 8,
                                   .Height = 2}));
    RETURNS(cuMemcpyAtoD(word, array, 2, 4), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuMemcpyAtoD(word, array, 8, 4), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemcpyAtoD(word, array, 4, 4));
    cr_assert_eq(read_word(word), 2);

    CUDA_MEMCPY3D_BATCH_OP corner = {
        .src = {CU_MEMCPY_OPERAND_TYPE_ARRAY, .op.array = {array, {1, 1, 0}}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = word},
        .extent = {1, 1, 1},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    OK(cuMemcpy3DBatchAsync(1, &corner, 0, new_stream(0)));
    OK(cuArrayDestroy(array));
    cr_assert_eq(read_word(word), 4);
    RETURNS(cuMemcpyAtoD(word, array, 0, 4), CUDA_ERROR_INVALID_HANDLE);
}

static CUresult encode_tiled(CUtensorMap *map, CUdeviceptr address, cuuint64_t stride,
                             cuuint32_t box_width)
{
    return cuTensorMapEncodeTiled(
        map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, (void *)(uintptr_t)address, (cuuint64_t[]){16, 16},
        &stride, (cuuint32_t[]){box_width, 4}, (cuuint32_t[]){1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE,
        CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static CUresult encode_columns(CUtensorMap *map, CUdeviceptr address, int lower)
{
    return cuTensorMapEncodeIm2col(
        map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, (void *)(uintptr_t)address,
        (cuuint64_t[]){4, 4, 4, 1}, (cuuint64_t[]){16, 64, 256}, (int[]){lower, 0}, (int[]){0, 0},
        4, 4, (cuuint32_t[]){1, 1, 1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

Test(rare_calls, a_tensor_map_is_checked_and_hides_its_address)
{
    static _Alignas(128) CUtensorMap maps[2];
    CUdeviceptr first = new_word();
    CUdeviceptr second = new_word();

    RETURNS(cuTensorMapReplaceAddress(&maps[0], (void *)(uintptr_t)first),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(encode_tiled(&maps[0], first + 8, 64, 8), CUDA_ERROR_INVALID_VALUE);
    RETURNS(encode_tiled(&maps[0], first, 72, 8), CUDA_ERROR_INVALID_VALUE);
    RETURNS(encode_tiled(&maps[0], first, 64, 12), CUDA_ERROR_INVALID_VALUE);
    RETURNS(encode_columns(&maps[0], first, -129), CUDA_ERROR_INVALID_VALUE);
    RETURNS(encode_columns(&maps[0], first, 4), CUDA_ERROR_INVALID_VALUE);
    OK(encode_columns(&maps[0], first, -128));
    OK(encode_tiled(&maps[0], first, 64, 8));
    OK(encode_tiled(&maps[1], second, 64, 8));
    cr_assert_null(memmem(&maps[0], sizeof(maps[0]), &first, sizeof(first)));
    cr_assert_arr_neq(&maps[0], &maps[1], sizeof(maps[0]));
    OK(cuTensorMapReplaceAddress(&maps[0], (void *)(uintptr_t)second));
    cr_assert_arr_eq(&maps[0], &maps[1], sizeof(maps[0]));
}

Test(rare_calls, a_function_keeps_its_arguments_for_the_oldest_launches)
{
    CUdeviceptr word = new_word();

    OK(cuFuncSetBlockShape(append_kernel, 1, 1, 1));
    OK(cuParamSetv(append_kernel, 0, &word, sizeof(word)));
    OK(cuParamSeti(append_kernel, sizeof(word), 3));
    RETURNS(cuParamSeti(append_kernel, 4094, 3), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuLaunch(append_kernel), CUDA_ERROR_INVALID_VALUE);
    OK(cuParamSetSize(append_kernel, 12));
    OK(cuLaunch(append_kernel));
    OK(cuLaunchGrid(append_kernel, 1, 2));
    cr_assert_eq(read_word(word), 333);
}

static void launch_with_wiped_state(void)
{
    start_gpu();
    cuFuncSetBlockShape(append_kernel, 1, 1, 1);
    append(NULL, new_word(), 1);
    cuLaunch(append_kernel);
}

Test(old_launches, another_launch_wipes_their_state)
{
    assert_stops(launch_with_wiped_state, "was wiped by a launch");
}

Test(rare_calls, a_context_event_orders_even_streams_made_later)
{
    unsigned *seen = new_pinned_word();
    CUevent event = new_event();

    OK(append(new_stream(CU_STREAM_NON_BLOCKING), on_device(seen), 1));
    OK(cuCtxRecordEvent(context, event));
    OK(cuCtxWaitEvent(context, event));

    CUstream later = new_stream(CU_STREAM_NON_BLOCKING);
    OK(append(later, on_device(seen), 2));
    OK(cuStreamSynchronize(later));
    cr_assert_eq(*seen, 12);
    OK(cuStreamBeginCapture(later, CU_STREAM_CAPTURE_MODE_RELAXED));
    RETURNS(cuCtxRecordEvent(context, event), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

Test(rare_calls, occupancy_in_clusters_needs_a_cluster)
{
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {2, 1, 1}};
    CUlaunchConfig config = {2, 1, 1, 1024, 1, 1, 0, NULL, &cluster, 0};
    int clusters;

    RETURNS(cuOccupancyMaxActiveClusters(&clusters, append_kernel, &config),
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
    config.numAttrs = 1;
    OK(cuOccupancyMaxActiveClusters(&clusters, append_kernel, &config));
    cr_assert_eq(clusters, 2);
}
