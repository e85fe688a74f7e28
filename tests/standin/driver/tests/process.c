/* Start-up, fork, exit, the settings, and stopping. */
#include "fixture.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void assert_exits_cleanly(void (*work)(void))
{
    struct ending ending = in_child(work);

    cr_assert_eq(ending.status, 0, "status %#x: %s", ending.status, ending.errors);
}

Test(process, few_calls_work_before_init)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    const char *name;
    CUgraph graph;
    int version;

    RETURNS(cuCtxGetCurrent(&context), CUDA_ERROR_NOT_INITIALIZED);
    RETURNS(cuGraphCreate(&graph, 0), CUDA_ERROR_NOT_INITIALIZED);
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    cr_assert_eq(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cuDriverGetVersion(&version));
    cr_assert_eq(version, 13000);
    OK(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &name));
    cr_assert_str_eq(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
    RETURNS(cuGetErrorString((CUresult)998, &name), CUDA_ERROR_INVALID_VALUE);
}

static void call_after_fork(void)
{
    _exit(cuInit(0) != CUDA_ERROR_NOT_INITIALIZED ||
          cuCtxSynchronize() != CUDA_ERROR_NOT_INITIALIZED);
}

Test(process, a_forked_child_is_not_initialised, .init = start_gpu)
{
    CUdeviceptr word = new_word();

    OK(append(NULL, word, 1));
    assert_exits_cleanly(call_after_fork);
    cr_assert_eq(read_word(word), 1);
}

static void call_during_exit(void)
{
    _exit(cuCtxSynchronize() != CUDA_ERROR_DEINITIALIZED);
}

static void start_after_registering_a_handler(void)
{
    atexit(call_during_exit);
    start_gpu();
}

Test(process, late_exit_handlers_find_it_deinitialised)
{
    assert_exits_cleanly(start_after_registering_a_handler);
}

Test(process, the_nth_call_fails_on_request)
{
    CUdeviceptr memory;

    setenv("STANDIN_FAIL", "cuMemAlloc:2:2", 1);
    start_gpu();
    OK(cuMemAlloc(&memory, 4));
    RETURNS(cuMemAlloc(&memory, 4), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemAlloc(&memory, 4));
}

Test(process, every_call_fails_if_no_count_is_given)
{
    setenv("STANDIN_FAIL", "cuInit", 1);
    RETURNS(cuInit(0), CUDA_ERROR_UNKNOWN);
    RETURNS(cuInit(0), CUDA_ERROR_UNKNOWN);
}

Test(process, a_bad_setting_stops_with_its_name)
{
    setenv("STANDIN_FAIL", "cuMalloc", 1);
    assert_stops(start_gpu, "STANDIN_FAIL names 'cuMalloc'");
    unsetenv("STANDIN_FAIL");
    setenv("STANDIN_SEED", "-1", 1);
    assert_stops(start_gpu, "STANDIN_SEED is '-1'");
}

static void call_a_recent_entry(void)
{
    start_gpu();
    cuStreamGetDevice(NULL, &(CUdevice){0});
}

Test(process, it_poses_as_an_older_driver)
{
    char *newer_ptx = strdup(test_ptx);
    void *address;

    setenv("STANDIN_DRIVER_VERSION", "12040", 1);
    assert_stops(call_a_recent_entry, "cuStreamGetDevice does not exist in driver 12040");
    start_gpu();
    RETURNS(cuGetProcAddress("cuInit", &address, 12050, 0, NULL), CUDA_ERROR_INVALID_VALUE);
    OK(cuGetProcAddress("cuKernelGetLibrary", &address, 12040, 0, NULL));
    cr_assert_null(address);

    char *minor = newer_ptx + strlen(".version 8.");
    *minor = '4';
    OK(cuModuleLoadData(&module, newer_ptx));
    *minor = '5';
    RETURNS(cuModuleLoadData(&module, newer_ptx), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    free(newer_ptx);
}

static void call_a_stub(void)
{
    cuGetExportTable(NULL, NULL);
}

static void limit_a_pool(void)
{
    const CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                       .maxSize = MIB};

    start_gpu();
    cuMemPoolCreate(&(CUmemoryPool){0}, &properties);
}

static void use_a_destroyed_stream(void)
{
    start_gpu();

    CUstream stream = new_stream(0);
    cuStreamDestroy(stream);
    cuStreamQuery(stream);
}

Test(process, what_is_missing_or_undefined_stops_with_its_name)
{
    assert_stops(call_a_stub, "cuGetExportTable is not implemented");
    assert_stops(limit_a_pool, "cuMemPoolCreate: a limit on a pool's size is not implemented");
    assert_stops(use_a_destroyed_stream, "is not a live stream");
}

static void do_countable_work(void)
{
    start_gpu();

    CUdeviceptr word = new_word();
    CUgraph graph = new_graph();
    add_append(graph, add_append(graph, NULL, word, 1), word, 2);
    append(NULL, word, 1);
    read_word(word);
    cuMemFree(new_word());
    /* Never waited for, and counted all the same. */
    cuGraphLaunch(instantiate(graph), NULL);
}

static int number(const cJSON *object, const char *name)
{
    return (int)cJSON_GetNumberValue(cJSON_GetObjectItem(object, name));
}

Test(process, counters_are_written_at_exit)
{
    char path[] = "/tmp/standin-counters-XXXXXX";
    char text[1024] = "";
    int file = mkstemp(path);

    cr_assert_geq(file, 0);
    setenv("STANDIN_COUNTERS", path, 1);
    assert_exits_cleanly(do_countable_work);
    cr_assert_gt(read(file, text, sizeof(text) - 1), 0);
    close(file);
    unlink(path);

    cJSON *counters = cJSON_Parse(text);
    const cJSON *kernel = cJSON_GetObjectItem(cJSON_GetObjectItem(counters, "kernels"), "append");
    cr_assert_not_null(kernel, "%s", text);
    cr_expect_eq(number(counters, "launches"), 1);
    cr_expect_eq(number(counters, "graph_launches"), 1);
    cr_expect_eq(number(counters, "nodes_run"), 2);
    cr_expect_eq(number(counters, "copies"), 1);
    cr_expect_eq(number(counters, "memsets"), 2);
    cr_expect_eq(number(counters, "module_loads"), 1);
    /* One for each new word, two to read one, and one to free one. */
    cr_expect_eq(number(counters, "synchronisations"), 5);
    cr_expect_eq(number(kernel, "launches"), 3);
    cr_expect_eq(number(kernel, "bytes_read"), 12);
    cJSON_Delete(counters);
}
