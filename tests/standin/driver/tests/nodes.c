/* The rarer nodes: memory operations, conditionals, moved children, device-updatable kernels. */
#include "fixture.h"

#include <stdatomic.h>
#include <unistd.h>

static CUdeviceptr word;
static CUgraph graph;

static void prepare(void)
{
    start_gpu();
    word = new_word();
    graph = new_graph();
}

TestSuite(nodes, .init = prepare);

Test(nodes, a_wait_for_a_value_holds_only_its_own_stream)
{
    CUstream waiter = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream writer = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr flag = new_word();

    OK(cuStreamWriteValue32(waiter, flag, UINT32_MAX, 0));
    OK(cuStreamSynchronize(waiter));
    OK(cuStreamWaitValue32(waiter, flag, 1, CU_STREAM_WAIT_VALUE_GEQ));
    OK(append(waiter, word, 2));
    OK(append(writer, word, 1));
    OK(cuStreamWriteValue32(writer, flag, 2, 0));
    OK(cuStreamSynchronize(waiter));
    cr_assert_eq(read_word(word), 12);
}

Test(nodes, a_memory_operation_needs_an_aligned_unmanaged_word)
{
    CUdeviceptr managed;

    OK(cuMemAllocManaged(&managed, 8, CU_MEM_ATTACH_GLOBAL));
    RETURNS(cuStreamWriteValue32(NULL, managed, 1, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuStreamWriteValue32(NULL, word + 1, 1, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuStreamWriteValue64(NULL, word, 1, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuStreamWaitValue32(NULL, word, 1, CU_STREAM_WAIT_VALUE_FLUSH),
            CUDA_ERROR_NOT_SUPPORTED);
}

Test(nodes, a_captured_batch_changes_its_values_and_not_its_kind)
{
    CUstream stream = new_stream(0);
    CUDA_BATCH_MEM_OP_NODE_PARAMS params;
    CUgraphNode node;

    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuStreamWriteValue32(stream, word, 5, 0));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphGetNodes(graph, &node, &(size_t){1}));
    OK(cuGraphBatchMemOpNodeGetParams(node, &params));

    CUgraphExec exec = instantiate(graph);
    CUstreamBatchMemOpParams step = params.paramArray[0];
    cr_assert_eq(replay(exec, word), 5);
    params.paramArray = &step;
    step.writeValue.value = 6;
    OK(cuGraphExecBatchMemOpNodeSetParams(exec, node, &params));
    step.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
    RETURNS(cuGraphExecBatchMemOpNodeSetParams(exec, node, &params), CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(replay(exec, word), 6);
}

Test(nodes, no_semaphore_is_valid)
{
    CUexternalSemaphore semaphore = (CUexternalSemaphore)&word;
    CUDA_EXT_SEM_WAIT_NODE_PARAMS params = {&semaphore,
                                            &(CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS){.flags = 0}, 1};

    RETURNS(cuGraphAddExternalSemaphoresWaitNode(&(CUgraphNode){0}, graph, NULL, 0, &params),
            CUDA_ERROR_INVALID_VALUE);
}

static CUgraphNodeParams conditional(CUgraph owner, CUgraphConditionalNodeType type, unsigned size,
                                     unsigned value)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                .conditional = {.type = type, .size = size, .ctx = context}};

    OK(cuGraphConditionalHandleCreate(&params.conditional.handle, owner, context, value,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    return params;
}

/* Body i appends i + 1, and a node after them appends 9. */
static CUgraph branching(CUgraphConditionalNodeType type, unsigned size, unsigned value)
{
    CUgraph made = new_graph();
    CUgraphNodeParams params = conditional(made, type, size, value);
    CUgraphNode node;

    OK(cuGraphAddNode(&node, made, NULL, NULL, 0, &params));
    for (unsigned i = 0; i < size; i++)
        add_append(params.conditional.phGraph_out[i], NULL, word, i + 1);
    add_append(made, node, word, 9);
    return made;
}

Test(nodes, the_condition_picks_the_body)
{
    CUgraphExec exec = instantiate(branching(CU_GRAPH_COND_TYPE_SWITCH, 3, 2));
    CUgraphExecUpdateResultInfo info;

    cr_assert_eq(replay(instantiate(branching(CU_GRAPH_COND_TYPE_IF, 1, 0)), word), 9);
    cr_assert_eq(replay(instantiate(branching(CU_GRAPH_COND_TYPE_IF, 2, 7)), word), 19);
    cr_assert_eq(replay(instantiate(branching(CU_GRAPH_COND_TYPE_IF, 2, 0)), word), 29);
    cr_assert_eq(replay(instantiate(branching(CU_GRAPH_COND_TYPE_WHILE, 1, 0)), word), 9);
    cr_assert_eq(replay(exec, word), 39);
    OK(cuGraphLaunch(exec, NULL));
    OK(cuGraphExecUpdate(exec, branching(CU_GRAPH_COND_TYPE_SWITCH, 3, 3), &info));
    OK(cuGraphLaunch(exec, NULL));
    cr_assert_eq(read_word(word), 39399);
    RETURNS(cuGraphExecUpdate(exec, branching(CU_GRAPH_COND_TYPE_SWITCH, 2, 0), &info),
            CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    cr_assert_eq(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED);
}

Test(nodes, a_conditional_graph_has_one_exec_and_no_copies)
{
    CUgraphNodeParams params = conditional(graph, CU_GRAPH_COND_TYPE_WHILE, 2, 0);
    CUDA_GRAPH_INSTANTIATE_PARAMS outcome = {0};
    CUgraphExec exec;
    CUgraphNode node;

    RETURNS(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphInstantiateWithParams(&exec, graph, &outcome), CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(outcome.result_out, CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED);
    params.conditional.size = 1;
    RETURNS(cuGraphAddNode(&node, new_graph(), NULL, NULL, 0, &params), CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params));
    RETURNS(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params), CUDA_ERROR_INVALID_VALUE);
    RETURNS(
        cuGraphAddEventRecordNode(&node, params.conditional.phGraph_out[0], NULL, 0, new_event()),
        CUDA_ERROR_NOT_SUPPORTED);
    RETURNS(cuGraphClone(&(CUgraph){0}, graph), CUDA_ERROR_NOT_SUPPORTED);
    RETURNS(cuGraphAddChildGraphNode(&node, new_graph(), NULL, 0, graph), CUDA_ERROR_NOT_SUPPORTED);
    instantiate(graph);
    RETURNS(cuGraphInstantiateWithFlags(&exec, graph, 0), CUDA_ERROR_NOT_SUPPORTED);
}

Test(nodes, a_body_is_captured_and_its_nodes_take_setters)
{
    CUgraphNodeParams params = conditional(graph, CU_GRAPH_COND_TYPE_IF, 1, 1);
    CUstream stream = new_stream(0);
    CUgraphNode node;
    CUgraph body;

    OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &params));
    OK(cuStreamBeginCaptureToGraph(stream, params.conditional.phGraph_out[0], NULL, NULL, 0,
                                   CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(append(stream, word, 1));
    OK(cuStreamEndCapture(stream, &body));
    OK(cuGraphGetNodes(body, &node, &(size_t){1}));

    CUgraphExec exec = instantiate(graph);
    OK(cuGraphLaunch(exec, NULL));
    OK(cuGraphExecKernelNodeSetParams(exec, node, append_params(word, 2)));
    OK(cuGraphLaunch(exec, NULL));
    cr_assert_eq(read_word(word), 12);
}

Test(nodes, a_moved_child_belongs_to_its_parent)
{
    CUgraph child = new_graph();
    CUgraphNode inner = add_append(child, NULL, word, 1);
    CUgraphNodeParams move = {.type = CU_GRAPH_NODE_TYPE_GRAPH,
                              .graph = {child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE}};
    CUDA_MEM_ALLOC_NODE_PARAMS memory = {.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                         .poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                         .bytesize = 4};
    CUgraphNode node;

    OK(cuGraphAddMemAllocNode(&node, child, NULL, 0, &memory));
    RETURNS(cuGraphAddNode(&node, child, NULL, NULL, 0, &move), CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &move));
    RETURNS(cuGraphAddNode(&node, new_graph(), NULL, NULL, 0, &move), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphAddMemFreeNode(&node, child, NULL, 0, memory.dptr), CUDA_ERROR_NOT_SUPPORTED);
    RETURNS(cuGraphInstantiateWithFlags(&(CUgraphExec){0}, child, 0), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphDestroy(child), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphClone(&child, graph), CUDA_ERROR_NOT_SUPPORTED);

    CUgraphExec exec = instantiate(graph);
    OK(cuGraphExecKernelNodeSetParams(exec, inner, append_params(word, 2)));
    cr_assert_eq(replay(exec, word), 2);
}

Test(nodes, a_device_updatable_node_pins_its_graph)
{
    const CUkernelNodeAttrID id = CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
    CUkernelNodeAttrValue value = {.deviceUpdatableKernelNode.deviceUpdatable = 1};
    CUgraphNode node = add_append(graph, NULL, word, 1);

    OK(cuGraphKernelNodeSetAttribute(node, id, &value));
    cr_assert_not_null(value.deviceUpdatableKernelNode.devNode);
    RETURNS(cuGraphKernelNodeSetAttribute(node, id, &(CUkernelNodeAttrValue){0}),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphKernelNodeCopyAttributes(add_append(graph, node, word, 2), node),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphDestroyNode(node), CUDA_ERROR_NOT_SUPPORTED);

    CUgraphExec exec = instantiate(graph);
    RETURNS(cuGraphInstantiateWithFlags(&(CUgraphExec){0}, graph, 0), CUDA_ERROR_NOT_SUPPORTED);
    RETURNS(cuGraphExecUpdate(exec, graph, &(CUgraphExecUpdateResultInfo){0}),
            CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    OK(cuGraphExecKernelNodeSetParams(exec, node, append_params(word, 3)));
    cr_assert_eq(replay(exec, word), 32);
}

Test(nodes, a_graph_for_device_launch_holds_only_device_work)
{
    CUDA_GRAPH_INSTANTIATE_PARAMS params = {.flags = CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH};
    CUgraphExec exec;
    CUgraphNode node;

    RETURNS(cuGraphInstantiateWithParams(&exec, graph, &params), CUDA_ERROR_INVALID_VALUE);
    add_append(graph, NULL, word, 1);
    OK(cuGraphInstantiateWithParams(&exec, graph, &params));
    cr_assert_eq(replay(exec, word), 1);
    OK(cuGraphAddEventRecordNode(&node, graph, NULL, 0, new_event()));
    RETURNS(cuGraphInstantiateWithParams(&exec, graph, &params), CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(params.result_out, CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED);
    cr_assert_eq(params.hErrNode_out, node);
}

Test(nodes, a_cluster_divides_its_grid)
{
    CUDA_KERNEL_NODE_PARAMS params = *append_params(word, 1);
    CUkernelNodeAttrValue value = {.clusterDim = {2, 1, 1}};
    CUgraphNode node = add_append(graph, NULL, word, 1);

    RETURNS(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value),
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
    params.gridDimX = 4;
    OK(cuGraphKernelNodeSetParams(node, &params));
    OK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
    OK(cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
    cr_assert_eq(value.clusterDim.x, 2);
    cr_assert_eq(replay(instantiate(graph), word), 1111);
}

Test(nodes, a_captured_launch_event_makes_a_special_edge)
{
    CUstream first = new_stream(0);
    CUstream second = new_stream(0);
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT,
                                   .value.programmaticEvent.event = new_event()};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, first, &attribute, 1};
    void **arguments = append_params(word, 1)->kernelParams;
    const CUgraphEdgeData *data;
    const CUgraphNode *nodes;

    OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    RETURNS(cuLaunchKernelEx(&config, append_kernel, arguments, NULL), CUDA_ERROR_INVALID_VALUE);
    OK(cuEventCreate(&attribute.value.programmaticEvent.event, CU_EVENT_DISABLE_TIMING));
    OK(cuLaunchKernelEx(&config, append_kernel, arguments, NULL));
    OK(cuStreamWaitEvent(second, attribute.value.programmaticEvent.event, 0));
    OK(cuStreamGetCaptureInfo(second, &(CUstreamCaptureStatus){0}, NULL, NULL, &nodes, &data,
                              NULL));
    cr_assert_eq(data[0].from_port, CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC);
}

Test(nodes, a_wide_graph_is_edited_and_run)
{
    enum { COUNT = 50000 };
    static CUgraphNode leaves[COUNT];
    CUgraphNode root = add_append(graph, NULL, word, 0);
    CUgraph clone;

    for (size_t i = 0; i < COUNT; i++)
        leaves[i] = add_append(graph, root, word, 0);
    OK(cuGraphClone(&clone, graph));

    CUgraphExec exec = instantiate(graph);
    OK(cuGraphExecUpdate(exec, clone, &(CUgraphExecUpdateResultInfo){0}));
    for (size_t i = COUNT; i-- > 0;) {
        CUgraphNode copy;

        if (cuGraphNodeSetEnabled(exec, leaves[i], 0) ||
            cuGraphNodeFindInClone(&copy, leaves[i], clone) || cuGraphDestroyNode(copy))
            cr_assert_fail("leaf %zu", i);
    }
    OK(cuGraphExecKernelNodeSetParams(exec, root, append_params(word, 7)));
    cr_assert_eq(replay(exec, word), 7);
    cr_assert_eq(count_nodes(clone), 1);
}

static void count_call(void *calls)
{
    ++*(atomic_int *)calls;
}

Test(user_objects, live_while_a_clone_an_exec_or_a_launch_holds_them)
{
    static atomic_int calls;
    CUuserObject object;
    CUgraph clone;

    setenv("STANDIN_DELAY_MS", "0", 1);
    prepare();

    unsigned *flag = new_pinned_word();
    RETURNS(cuUserObjectCreate(&object, &calls, count_call, 1, 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuUserObjectCreate(&object, &calls, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    RETURNS(cuGraphReleaseUserObject(graph, object, 2), CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphClone(&clone, graph));
    OK(cuGraphDestroy(graph));

    CUgraphExec exec = instantiate(clone);
    OK(cuGraphReleaseUserObject(clone, object, 1));
    OK(cuStreamWaitValue32(NULL, on_device(flag), 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuGraphLaunch(exec, NULL));
    OK(cuGraphExecDestroy(exec));
    OK(cuUserObjectRetain(object, 1));
    OK(cuUserObjectRelease(object, 1));
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    OK(cuCtxSynchronize());
    RETURNS(cuUserObjectRetain(object, 1), CUDA_ERROR_INVALID_VALUE);
    while (!calls)
        usleep(100);
}
