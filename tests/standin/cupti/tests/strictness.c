#include "../../driver/tests/fixture.h"

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>

#define SUCCEEDS(call) cr_assert_eq(call, CUPTI_SUCCESS)

static CUpti_SubscriberHandle subscriber;
static unsigned callbacks;
static uint32_t last_correlation;
static CUpti_ActivityKernel10 records[4];
static unsigned record_count;
static CUptiResult last_step;

static void count(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused, (void)domain, (void)id;
    callbacks++;
    last_correlation = ((const CUpti_CallbackData *)data)->correlationId;
}

static void call_driver(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
    cuCtxGetCurrent(&(CUcontext){0});
}

static void subscribe_to(CUpti_CallbackId id, CUpti_CallbackFunc callback)
{
    SUCCEEDS(cuptiSubscribe(&subscriber, callback, NULL));
    SUCCEEDS(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *size = sizeof(records);
    *buffer = malloc(*size);
    *max_records = 0;
}

static void keep(CUcontext unused, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    (void)unused, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL;
         !(last_step = cuptiActivityGetNextRecord(buffer, valid, &record));)
        records[record_count++] = *(CUpti_ActivityKernel10 *)record;
    free(buffer);
}

static void time_kernels(void)
{
    SUCCEEDS(cuptiActivityRegisterCallbacks(lend, keep));
    SUCCEEDS(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

Test(cupti, there_is_one_subscriber)
{
    CUpti_SubscriberHandle second;

    SUCCEEDS(cuptiSubscribe(&subscriber, count, NULL));
    cr_assert_eq(cuptiSubscribe(&second, count, NULL),
                 CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    SUCCEEDS(cuptiUnsubscribe(subscriber));
    SUCCEEDS(cuptiSubscribe(&second, count, NULL));
    cr_assert_eq(cuptiUnsubscribe(subscriber), CUPTI_ERROR_INVALID_PARAMETER);
}

static void launch_with_a_callback_that_calls_cuda(void)
{
    start_gpu();
    subscribe_to(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, call_driver);
    append(NULL, new_word(), 1);
}

Test(cupti, a_driver_call_inside_a_callback_stops_the_process)
{
    assert_stops(launch_with_a_callback_that_calls_cuda,
                 "cuCtxGetCurrent was called inside a CUPTI callback");
}

Test(cupti, a_replay_has_no_kernel_callbacks_and_its_records_name_clones)
{
    uint64_t id;

    start_gpu();
    subscribe_to(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, count);
    SUCCEEDS(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                 CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch));
    time_kernels();

    CUdeviceptr word = new_word();
    CUgraph graph = new_graph();
    CUgraphNode first = add_append(graph, NULL, word, 1);
    add_append(graph, first, word, 2);
    SUCCEEDS(cuptiGetGraphNodeId(first, &id));
    cr_assert_eq(replay(instantiate(graph), word), 12);
    SUCCEEDS(cuptiActivityFlushAll(0));

    cr_assert_eq(callbacks, 2, "the launch's entry and exit");
    cr_assert_eq(record_count, 2);
    cr_assert(records[0].correlationId == last_correlation &&
              records[1].correlationId == last_correlation);
    cr_assert(records[0].graphNodeId && records[0].graphNodeId != id);
    cr_assert(records[0].start && records[0].end <= records[1].start);
}

Test(cupti, only_a_forced_flush_returns_an_incomplete_record)
{
    start_gpu();
    time_kernels();
    OK(append(NULL, new_word(), 1));
    SUCCEEDS(cuptiActivityFlushAll(0));
    cr_assert_eq(last_step, CUPTI_SUCCESS, "no buffer came back");
    SUCCEEDS(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    cr_assert(record_count == 0 && last_step == CUPTI_ERROR_INVALID_KIND);
    OK(cuCtxSynchronize());
}
