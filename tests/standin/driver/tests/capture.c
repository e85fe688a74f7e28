/* Stream capture and its refusals. */
#include "fixture.h"

static CUstream origin;
static CUstream side;
static CUevent event;
static CUdeviceptr word;

static void prepare(void)
{
    start_gpu();
    origin = new_stream(CU_STREAM_NON_BLOCKING);
    side = new_stream(CU_STREAM_NON_BLOCKING);
    event = new_event();
    word = new_word();
}

TestSuite(capture, .init = prepare);

static void begin(CUstream stream)
{
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end(CUstream stream)
{
    CUgraph graph;

    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void assert_ends_with(CUstream stream, CUresult error)
{
    CUgraph graph = (CUgraph)&graph;

    RETURNS(cuStreamEndCapture(stream, &graph), error);
    cr_assert_null(graph);
}

static CUstreamCaptureStatus status_of(CUstream stream)
{
    CUstreamCaptureStatus status;

    OK(cuStreamIsCapturing(stream, &status));
    return status;
}

static void make_wait(CUstream waiter, CUstream stream)
{
    OK(cuEventRecord(event, stream));
    OK(cuStreamWaitEvent(waiter, event, 0));
}

static void set_thread_mode(CUstreamCaptureMode mode)
{
    OK(cuThreadExchangeStreamCaptureMode(&mode));
}

static void allocation_works(void)
{
    OK(cuMemAlloc(&(CUdeviceptr){0}, 4));
}

static void allocation_fails(void)
{
    RETURNS(cuMemAlloc(&(CUdeviceptr){0}, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

Test(capture, captured_work_runs_only_when_replayed)
{
    begin(origin);
    OK(append(origin, word, 1));
    make_wait(side, origin);
    cr_assert_eq(status_of(side), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    OK(append(side, word, 2));
    make_wait(origin, side);
    OK(append(origin, word, 3));

    CUgraph graph = end(origin);
    cr_assert_eq(status_of(side), CU_STREAM_CAPTURE_STATUS_NONE);
    cr_assert_eq(count_nodes(graph), 3);
    cr_assert_eq(read_word(word), 0);
    cr_assert_eq(replay(instantiate(graph), word), 123);
}

Test(capture, a_captured_upload_reads_the_host_at_each_replay)
{
    unsigned pageable = 1;

    begin(origin);
    OK(cuMemcpyHtoDAsync(word, &pageable, 4, origin));

    CUgraphExec exec = instantiate(end(origin));
    pageable = 2;
    cr_assert_eq(replay(exec, word), pageable);
}

Test(capture, it_cannot_begin_on_the_legacy_stream_or_twice)
{
    RETURNS(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL),
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ends_with(origin, CUDA_ERROR_ILLEGAL_STATE);
    begin(CU_STREAM_PER_THREAD);
    RETURNS(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL),
            CUDA_ERROR_ILLEGAL_STATE);
}

Test(capture, an_unsafe_call_invalidates_it_until_it_ends)
{
    begin(origin);
    allocation_fails();
    cr_assert_eq(status_of(origin), CU_STREAM_CAPTURE_STATUS_INVALIDATED);
    RETURNS(append(origin, word, 1), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    OK(append(origin, word, 1));
}

Test(capture, loading_registering_instantiating_and_waiting_are_unsafe)
{
    CUgraph graph = new_graph();
    CUgraphExec exec = instantiate(graph);
    const CUresult refused = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    unsigned value;

    begin(origin);
    RETURNS(cuModuleLoadData(&module, test_ptx), refused);
    RETURNS(cuMemHostRegister(&value, sizeof(value), 0), refused);
    RETURNS(cuMemFree(word), refused);
    RETURNS(cuGraphExecDestroy(exec), refused);
    RETURNS(cuGraphInstantiateWithFlags(&exec, graph, 0), refused);
    RETURNS(cuEventQuery(event), refused);
    RETURNS(cuStreamSynchronize(side), refused);
    RETURNS(cuMemcpyDtoH(&value, word, 4), refused);
}

static void allocate_as_thread_local(void)
{
    set_thread_mode(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    allocation_works();
}

Test(capture, the_modes_decide_which_threads_are_bound)
{
    begin(origin);
    in_other_thread(allocate_as_thread_local);
    in_other_thread(allocation_fails);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    OK(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    in_other_thread(allocation_works);
    allocation_fails();
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    OK(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_RELAXED));
    allocation_works();
    end(origin);

    begin(origin);
    set_thread_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    allocation_works();
    end(origin);
}

Test(capture, relaxed_mode_excuses_no_real_conflict)
{
    CUgraphExec exec = instantiate(new_graph());

    set_thread_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    begin(origin);
    RETURNS(cuStreamQuery(origin), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    begin(origin);
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    begin(origin);
    RETURNS(cuGraphLaunch(exec, origin), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    begin(origin);
    OK(cuEventRecord(event, origin));
    RETURNS(cuEventQuery(event), CUDA_ERROR_CAPTURED_EVENT);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

Test(capture, a_blocking_stream_shuts_out_the_legacy_stream)
{
    CUstream blocking = new_stream(0);
    CUstreamCaptureStatus status;
    unsigned value;

    begin(origin);
    OK(append(NULL, word, 1));
    end(origin);

    begin(blocking);
    RETURNS(cuStreamIsCapturing(NULL, &status), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    cr_assert_eq(status_of(blocking), CU_STREAM_CAPTURE_STATUS_ACTIVE);
    RETURNS(cuMemcpyDtoH(&value, word, 4), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    assert_ends_with(blocking, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static void end_from_here(void)
{
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
}

Test(capture, it_ends_joined_on_its_own_stream_and_thread)
{
    begin(origin);
    make_wait(side, origin);
    OK(append(side, word, 1));
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);

    begin(origin);
    make_wait(side, origin);
    assert_ends_with(side, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    begin(origin);
    in_other_thread(end_from_here);
}

Test(capture, it_waits_on_nothing_outside_itself)
{
    OK(cuEventRecord(event, side));
    RETURNS(cuStreamWaitEvent(origin, event, CU_EVENT_WAIT_EXTERNAL), CUDA_ERROR_ILLEGAL_STATE);
    begin(origin);
    OK(cuStreamWaitEvent(origin, event, CU_EVENT_WAIT_EXTERNAL));
    cr_assert_eq(count_nodes(end(origin)), 1);

    begin(origin);
    RETURNS(cuStreamWaitEvent(origin, event, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    assert_ends_with(origin, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    begin(origin);
    begin(side);
    OK(cuEventRecord(event, side));
    RETURNS(cuStreamWaitEvent(origin, event, 0), CUDA_ERROR_STREAM_CAPTURE_MERGE);
}

Test(capture, its_dependencies_name_the_newest_node_and_can_be_replaced)
{
    CUstreamCaptureStatus status;
    const CUgraphNode *nodes;
    CUgraph graph;
    size_t count;

    RETURNS(cuStreamUpdateCaptureDependencies(origin, NULL, NULL, 0, 0), CUDA_ERROR_ILLEGAL_STATE);
    begin(origin);
    OK(append(origin, word, 1));
    OK(cuStreamGetCaptureInfo(origin, &status, NULL, &graph, &nodes, NULL, &count));
    cr_assert_eq(count, 1);
    RETURNS(cuGraphDestroy(graph), CUDA_ERROR_ILLEGAL_STATE);
    RETURNS(cuGraphDestroyNode(nodes[0]), CUDA_ERROR_ILLEGAL_STATE);

    CUgraphNode added = add_append(graph, nodes[0], word, 2);
    OK(cuStreamUpdateCaptureDependencies(origin, &added, NULL, 1,
                                         CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    OK(append(origin, word, 3));
    cr_assert_eq(replay(instantiate(end(origin)), word), 123);
}

Test(capture, it_can_fill_an_existing_graph)
{
    CUgraph graph = new_graph();
    CUgraphNode first = add_append(graph, NULL, word, 1);

    OK(cuStreamBeginCaptureToGraph(origin, graph, &first, NULL, 1, CU_STREAM_CAPTURE_MODE_RELAXED));
    OK(append(origin, word, 2));
    RETURNS(cuGraphInstantiateWithFlags(&(CUgraphExec){0}, graph, 0), CUDA_ERROR_ILLEGAL_STATE);
    cr_assert_eq(end(origin), graph);
    cr_assert_eq(replay(instantiate(graph), word), 12);
}

Test(capture, a_programmatic_launch_leaves_edge_data)
{
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, origin, &overlap, 1};
    CUgraphEdgeData data;
    CUgraphNode from;
    CUgraphNode to;
    size_t count = 1;

    begin(origin);
    OK(append(origin, word, 1));
    OK(cuLaunchKernelEx(&config, append_kernel, append_params(word, 2)->kernelParams, NULL));

    CUgraph graph = end(origin);
    RETURNS(cuGraphGetEdges(graph, &from, &to, NULL, &count), CUDA_ERROR_LOSSY_QUERY);
    OK(cuGraphGetEdges(graph, &from, &to, &data, &count));
    cr_assert_eq(data.type, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC);
    RETURNS(cuGraphRemoveDependencies(graph, &from, &to, NULL, 1), CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphRemoveDependencies(graph, &from, &to, &data, 1));
}

Test(capture, an_allocation_node_forbids_clones_and_a_second_exec)
{
    CUdeviceptr memory;

    begin(origin);
    OK(cuMemAllocAsync(&memory, 4, origin));
    OK(cuMemsetD32Async(memory, 6, 1, origin));

    CUgraph graph = end(origin);
    CUgraphExec exec = instantiate(graph);
    RETURNS(cuGraphClone(&(CUgraph){0}, graph), CUDA_ERROR_NOT_SUPPORTED);
    RETURNS(cuGraphInstantiateWithFlags(&(CUgraphExec){0}, graph, 0), CUDA_ERROR_NOT_SUPPORTED);
    OK(cuGraphLaunch(exec, origin));
    RETURNS(cuGraphLaunch(exec, origin), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemFreeAsync(memory, origin));
    OK(cuGraphLaunch(exec, origin));

    OK(cuGraphExecDestroy(exec));
    OK(cuGraphInstantiateWithFlags(&exec, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    OK(cuGraphLaunch(exec, origin));
    OK(cuGraphExecDestroy(exec));
    OK(cuGraphDestroy(graph));
    cr_assert_eq(read_word(memory), 6);
    OK(cuMemFree(memory));
}
