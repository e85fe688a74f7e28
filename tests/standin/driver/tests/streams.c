/* Streams, events and host functions. */
#include "fixture.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

TestSuite(streams, .init = start_gpu);

Test(streams, a_wait_runs_only_what_it_needs)
{
    CUstream first = new_stream(0);
    CUstream second = new_stream(0);
    unsigned *word = new_pinned_word();

    OK(append(first, on_device(word), 1));
    OK(append(second, on_device(word), 2));
    RETURNS(cuStreamQuery(second), CUDA_ERROR_NOT_READY);
    cr_assert_eq(*word, 0);
    OK(cuStreamSynchronize(second));
    RETURNS(cuStreamQuery(first), CUDA_ERROR_NOT_READY);
    OK(cuStreamSynchronize(first));
    cr_assert_eq(*word, 21);
}

Test(progress, work_runs_with_no_further_call)
{
    setenv("STANDIN_DELAY_MS", "5", 1);
    start_gpu();

    volatile unsigned *word = new_pinned_word();
    OK(append(NULL, (uintptr_t)word, 1));
    while (*word != 1)
        usleep(1000);
}

Test(streams, the_legacy_stream_orders_blocking_streams_only)
{
    CUstream last = new_stream(0);
    CUstream destroyed = new_stream(0);
    unsigned *word = new_pinned_word();

    OK(append(new_stream(CU_STREAM_NON_BLOCKING), on_device(word), 9));
    OK(append(destroyed, on_device(word), 1));
    OK(cuStreamDestroy(destroyed));
    OK(append(NULL, on_device(word), 2));
    OK(append(CU_STREAM_PER_THREAD, on_device(word), 3));
    OK(append(CU_STREAM_LEGACY, on_device(word), 4));
    OK(append(last, on_device(word), 5));
    OK(cuStreamSynchronize(last));
    cr_assert_eq(*word, 12345);
    cr_assert_eq(read_word(on_device(word)), 123459);
}

static unsigned long long other_threads_id;

static void note_per_thread_id(void)
{
    OK(cuStreamGetId(CU_STREAM_PER_THREAD, &other_threads_id));
}

Test(streams, null_means_the_per_thread_stream_in_a_twin_export)
{
    PFN_cuStreamGetId_v12000_ptsz twin = dlsym(RTLD_DEFAULT, "cuStreamGetId_ptsz");
    unsigned long long through_twin;
    unsigned long long per_thread;
    unsigned long long legacy;

    OK(twin(NULL, &through_twin));
    OK(cuStreamGetId(CU_STREAM_PER_THREAD, &per_thread));
    OK(cuStreamGetId(NULL, &legacy));
    in_other_thread(note_per_thread_id);
    cr_assert_eq(through_twin, per_thread);
    cr_assert_neq(per_thread, legacy);
    cr_assert_neq(per_thread, other_threads_id);
}

Test(streams, a_wait_binds_to_the_latest_record_at_the_call)
{
    CUstream producer = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream consumer = new_stream(CU_STREAM_NON_BLOCKING);
    unsigned *word = new_pinned_word();
    CUevent event = new_event();

    OK(cuEventQuery(event));
    OK(append(producer, on_device(word), 1));
    OK(cuEventRecord(event, producer));
    OK(cuStreamWaitEvent(consumer, event, 0));
    OK(append(producer, on_device(word), 3));
    OK(cuEventRecord(event, producer));
    OK(append(consumer, on_device(word), 2));
    OK(cuStreamSynchronize(consumer));
    RETURNS(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    OK(cuEventSynchronize(event));
    cr_assert_eq(*word, 123);
}

Test(streams, elapsed_time_needs_two_finished_records)
{
    CUevent start = new_event();
    CUevent end = new_event();
    float elapsed;

    OK(cuEventRecord(start, NULL));
    RETURNS(cuEventElapsedTime(&elapsed, start, end), CUDA_ERROR_INVALID_HANDLE);
    OK(cuEventRecord(end, NULL));
    RETURNS(cuEventElapsedTime(&elapsed, start, end), CUDA_ERROR_NOT_READY);
    OK(cuEventSynchronize(end));
    OK(cuEventElapsedTime(&elapsed, start, end));
    cr_assert_geq(elapsed, 0);
}

static void try_to_call_the_driver(void *result)
{
    *(CUresult *)result = cuStreamQuery(NULL);
}

Test(streams, a_host_function_may_not_call_the_driver)
{
    CUresult result = CUDA_SUCCESS;

    OK(cuLaunchHostFunc(NULL, try_to_call_the_driver, &result));
    OK(cuCtxSynchronize());
    cr_assert_eq(result, CUDA_ERROR_NOT_PERMITTED);
}

Test(streams, a_host_function_is_skipped_after_a_fault)
{
    CUresult result = CUDA_SUCCESS;

    OK(append(NULL, 0, 1));
    OK(cuLaunchHostFunc(NULL, try_to_call_the_driver, &result));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
    cr_assert_eq(result, CUDA_SUCCESS);
}

static void wait_for_post(void *semaphore)
{
    sem_wait(semaphore);
}

Test(progress, a_host_function_holds_up_its_own_stream_only)
{
    sem_t released;

    setenv("STANDIN_DELAY_MS", "0", 1);
    start_gpu();
    sem_init(&released, 0, 0);

    CUstream held = new_stream(0);
    CUstream moving = new_stream(0);
    CUdeviceptr word = new_word();
    OK(cuLaunchHostFunc(held, wait_for_post, &released));
    OK(append(held, word, 2));
    OK(append(moving, word, 1));
    OK(cuStreamSynchronize(moving));
    sem_post(&released);
    cr_assert_eq(read_word(word), 12);
}

enum { BUSY_THREADS = 4, ROUNDS = 200 };

static void *churn(void *unused)
{
    OK(cuCtxSetCurrent(context));
    OK(cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED}));
    for (int round = 0; round < ROUNDS; round++) {
        CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
        CUdeviceptr word = new_word();
        CUgraph graph;
        unsigned value;

        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        OK(append(stream, word, 2));
        OK(cuStreamEndCapture(stream, &graph));

        CUgraphExec exec = instantiate(graph);
        OK(append(stream, word, 1));
        OK(cuGraphLaunch(exec, stream));
        OK(cuGraphExecDestroy(exec));
        OK(cuGraphDestroy(graph));
        OK(cuMemcpyDtoHAsync(&value, word, sizeof(value), stream));
        cr_assert_eq(value, 12);
        OK(cuStreamDestroy(stream));
        OK(cuMemFree(word));
    }
    return unused;
}

Test(progress, threads_share_the_driver)
{
    pthread_t threads[BUSY_THREADS];

    setenv("STANDIN_DELAY_MS", "0", 1);
    start_gpu();
    for (int i = 0; i < BUSY_THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, churn, NULL), 0);
    for (int i = 0; i < BUSY_THREADS; i++)
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
}
