/* Building, cloning, launching and updating graphs. */
#include "fixture.h"

#include <stdio.h>
#include <unistd.h>

enum { WIDTH = 8 };

static CUdeviceptr word;
static CUgraph graph;

static void prepare(void)
{
    start_gpu();
    word = new_word();
    graph = new_graph();
}

TestSuite(graphs, .init = prepare);

static void add_independent_nodes(void)
{
    for (unsigned digit = 1; digit <= WIDTH; digit++)
        add_append(graph, NULL, word, digit);
}

static CUgraph chain(unsigned first, unsigned second)
{
    CUgraph made = new_graph();

    add_append(made, add_append(made, NULL, word, first), word, second);
    return made;
}

static void print_orders(void)
{
    prepare();
    add_independent_nodes();

    CUgraphExec exec = instantiate(graph);
    for (int i = 0; i < 3; i++)
        fprintf(stderr, "%u ", replay(exec, word));
    /* A sanitizer would add its own lines at exit. */
    _exit(0);
}

Test(seed, decides_the_order_of_independent_nodes)
{
    setenv("STANDIN_SEED", "1", 1);
    struct ending first = in_child(print_orders);
    setenv("STANDIN_DELAY_MS", "0", 1);
    struct ending again = in_child(print_orders);
    setenv("STANDIN_SEED", "2", 1);
    struct ending other = in_child(print_orders);

    cr_assert_eq(strlen(first.errors), 3 * (WIDTH + 1), "%s", first.errors);
    cr_assert_str_eq(first.errors, again.errors);
    cr_assert_str_neq(first.errors, other.errors);
    cr_assert_neq(strncmp(first.errors, first.errors + WIDTH + 1, WIDTH), 0);
}

Test(graphs, queries_come_back_shuffled_and_padded)
{
    CUgraphNode first[WIDTH + 1];
    CUgraphNode second[WIDTH];
    size_t count = WIDTH + 1;

    add_independent_nodes();
    OK(cuGraphGetNodes(graph, first, &count));
    cr_assert_eq(count, WIDTH);
    cr_assert_null(first[WIDTH]);
    OK(cuGraphGetRootNodes(graph, second, &count));
    cr_assert_neq(memcmp(first, second, sizeof(second)), 0);
}

Test(graphs, bad_edges_are_refused)
{
    CUgraphNode first = add_append(graph, NULL, word, 1);
    CUgraphNode second = add_append(graph, first, word, 2);
    CUgraphNode foreign = add_append(new_graph(), NULL, word, 3);
    const CUgraphEdgeData programmatic = {.from_port = 1, .type = 1};
    CUgraphNode empty;

    RETURNS(cuGraphAddDependencies(graph, &first, &second, NULL, 1), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphAddDependencies(graph, &first, &foreign, NULL, 1), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphRemoveDependencies(graph, &second, &first, NULL, 1), CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphAddEmptyNode(&empty, graph, ((CUgraphNode[]){first, first}), 2),
            CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphAddEmptyNode(&empty, graph, NULL, 0));
    RETURNS(cuGraphAddDependencies(graph, &first, &empty, &programmatic, 1),
            CUDA_ERROR_INVALID_VALUE);

    CUDA_GRAPH_INSTANTIATE_PARAMS params = {0};
    OK(cuGraphAddDependencies(graph, &second, &first, NULL, 1));
    RETURNS(cuGraphInstantiateWithParams(&(CUgraphExec){0}, graph, &params),
            CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(params.result_out, CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE);
}

Test(graphs, a_clone_is_edited_apart_from_its_original)
{
    CUgraphNode first = add_append(graph, NULL, word, 1);
    CUgraphNode last = add_append(graph, first, word, 3);
    CUgraphNode first_copy;
    CUgraphNode last_copy;
    CUgraph clone;

    OK(cuGraphClone(&clone, graph));
    OK(cuGraphNodeFindInClone(&first_copy, first, clone));
    OK(cuGraphNodeFindInClone(&last_copy, last, clone));

    CUgraphNode probe = add_append(clone, first_copy, word, 2);
    OK(cuGraphAddDependencies(clone, &probe, &last_copy, NULL, 1));
    cr_assert_eq(replay(instantiate(clone), word), 123);
    cr_assert_eq(replay(instantiate(graph), word), 13);

    RETURNS(cuGraphNodeFindInClone(&probe, add_append(graph, NULL, word, 4), clone),
            CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphDestroyNode(first_copy));
    RETURNS(cuGraphNodeFindInClone(&probe, first, clone), CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(replay(instantiate(clone), word), 23);
    OK(cuGraphDestroy(graph));
    RETURNS(cuGraphNodeFindInClone(&probe, last, clone), CUDA_ERROR_INVALID_VALUE);
}

Test(graphs, a_node_returns_its_arguments_in_the_form_last_given)
{
    CUgraphNode node = add_append(graph, NULL, word, 1);
    uint64_t packed[] = {word, 2};
    size_t size = sizeof(packed);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUDA_KERNEL_NODE_PARAMS params;

    append_params(0, 9);
    OK(cuGraphKernelNodeGetParams(node, &params));
    cr_assert(!params.extra && *(unsigned *)params.kernelParams[1] == 1);
    params.kernelParams = NULL;
    params.extra = extra;
    OK(cuGraphKernelNodeSetParams(node, &params));
    OK(cuGraphKernelNodeGetParams(node, &params));
    cr_assert(!params.kernelParams && params.extra != extra);
    OK(cuGraphKernelNodeSetParams(node, &params));
    cr_assert_eq(replay(instantiate(graph), word), 2);
    RETURNS(cuGraphMemsetNodeGetParams(node, &(CUDA_MEMSET_NODE_PARAMS){0}),
            CUDA_ERROR_INVALID_VALUE);
}

Test(graphs, a_child_is_cloned_in_and_edited_in_place)
{
    CUgraphNode first = add_append(graph, NULL, word, 1);
    CUgraph given = new_graph();
    CUgraphNode inner = add_append(given, NULL, word, 2);
    CUgraphNode parent;
    CUgraph embedded;
    size_t one = 1;

    OK(cuGraphAddChildGraphNode(&parent, graph, &first, 1, given));
    add_append(given, inner, word, 9);
    add_append(graph, parent, word, 4);
    OK(cuGraphChildGraphNodeGetGraph(parent, &embedded));
    RETURNS(cuGraphDestroy(embedded), CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphGetNodes(embedded, &inner, &one));
    add_append(embedded, inner, word, 3);

    CUgraphExec exec = instantiate(graph);
    cr_assert_eq(replay(exec, word), 1234);
    OK(cuGraphExecChildGraphNodeSetParams(exec, parent, chain(7, 8)));
    RETURNS(cuGraphExecChildGraphNodeSetParams(exec, parent, new_graph()),
            CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(replay(exec, word), 1784);
}

Test(graphs, an_exec_follows_its_own_launches_and_no_other_execs)
{
    CUstream streams[] = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING),
                          new_stream(CU_STREAM_NON_BLOCKING)};
    unsigned *seen = new_pinned_word();

    word = on_device(seen);
    CUgraphExec exec = instantiate(chain(1, 2));
    OK(cuGraphLaunch(instantiate(chain(8, 9)), streams[0]));
    OK(cuGraphLaunch(exec, streams[1]));
    OK(cuGraphLaunch(exec, streams[2]));
    OK(cuGraphExecDestroy(exec));
    OK(cuStreamSynchronize(streams[2]));
    cr_assert_eq(*seen, 1212);
}

static void append_on_host(void *pinned)
{
    *(unsigned *)pinned = *(unsigned *)pinned * 10 + 2;
}

Test(graphs, event_and_host_nodes_take_part_in_the_order)
{
    unsigned *seen = new_pinned_word();
    CUevent before = new_event();
    CUevent after = new_event();
    CUstream side = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraphNode node;

    OK(cuGraphAddEventWaitNode(&node, graph, NULL, 0, before));
    OK(cuGraphAddHostNode(&node, graph, &node, 1, &(CUDA_HOST_NODE_PARAMS){append_on_host, seen}));
    OK(cuGraphAddEventRecordNode(&node, graph, &node, 1, after));
    add_append(graph, node, on_device(seen), 3);

    OK(append(side, on_device(seen), 1));
    OK(cuEventRecord(before, side));
    OK(cuGraphLaunch(instantiate(graph), NULL));
    OK(cuEventSynchronize(after));
    cr_assert_eq(read_word(on_device(seen)), 123);
}

Test(graphs, a_setter_changes_later_launches_and_needs_the_source_node)
{
    CUgraphNode node = add_append(graph, NULL, word, 1);
    CUgraphExec exec = instantiate(graph);
    CUDA_KERNEL_NODE_PARAMS params;

    OK(cuGraphLaunch(exec, NULL));
    OK(cuGraphExecKernelNodeSetParams(exec, node, append_params(word, 2)));
    OK(cuGraphLaunch(exec, NULL));
    cr_assert_eq(read_word(word), 12);
    OK(cuGraphKernelNodeGetParams(node, &params));
    cr_assert_eq(*(unsigned *)params.kernelParams[1], 1);

    OK(cuGraphKernelNodeSetParams(node, append_params(word, 9)));
    RETURNS(cuGraphExecKernelNodeSetParams(exec, add_append(graph, node, word, 9),
                                           append_params(word, 9)),
            CUDA_ERROR_INVALID_VALUE);
    OK(cuGraphDestroy(graph));
    RETURNS(cuGraphExecKernelNodeSetParams(exec, node, append_params(word, 9)),
            CUDA_ERROR_INVALID_VALUE);
    cr_assert_eq(replay(exec, word), 2);
}

Test(graphs, copies_and_memsets_keep_their_kind_of_memory)
{
    unsigned *pinned = new_pinned_word();
    CUDA_MEMSET_NODE_PARAMS fill = {
        .dst = word, .value = 1, .elementSize = 4, .width = 1, .height = 1};
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = word,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = new_word(),
                          .WidthInBytes = 4,
                          .Height = 1,
                          .Depth = 1};
    CUgraphNode fill_node;
    CUgraphNode copy_node;

    OK(cuGraphAddMemsetNode(&fill_node, graph, NULL, 0, &fill, context));
    OK(cuGraphAddMemcpyNode(&copy_node, graph, &fill_node, 1, &copy, context));

    CUgraphExec exec = instantiate(graph);
    fill.value = 5;
    copy.dstDevice = new_word();
    OK(cuGraphExecMemsetNodeSetParams(exec, fill_node, &fill, context));
    OK(cuGraphExecMemcpyNodeSetParams(exec, copy_node, &copy, context));
    cr_assert_eq(replay(exec, copy.dstDevice), 5);

    fill.dst = copy.dstDevice = on_device(pinned);
    RETURNS(cuGraphExecMemsetNodeSetParams(exec, fill_node, &fill, context),
            CUDA_ERROR_INVALID_VALUE);
    RETURNS(cuGraphExecMemcpyNodeSetParams(exec, copy_node, &copy, context),
            CUDA_ERROR_INVALID_VALUE);
}

Test(graphs, a_replay_on_freed_memory_faults)
{
    CUDA_MEMSET_NODE_PARAMS fill = {.dst = word, .elementSize = 4, .width = 1, .height = 1};

    OK(cuGraphAddMemsetNode(&(CUgraphNode){0}, graph, NULL, 0, &fill, context));
    OK(cuMemFree(word));
    OK(cuGraphLaunch(instantiate(graph), NULL));
    RETURNS(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

Test(graphs, an_update_keeps_a_node_disabled)
{
    CUgraphNode first = add_append(graph, NULL, word, 1);
    CUgraphExecUpdateResultInfo info;

    add_append(graph, first, word, 2);

    CUgraphExec exec = instantiate(graph);
    OK(cuGraphNodeSetEnabled(exec, first, 0));
    OK(cuGraphExecUpdate(exec, chain(3, 4), &info));
    cr_assert_eq(replay(exec, word), 4);
    OK(cuGraphNodeSetEnabled(exec, first, 1));
    cr_assert_eq(replay(exec, word), 34);
}

static CUgraphNode assert_update_fails(CUgraphExec exec, CUgraph wanted,
                                       CUgraphExecUpdateResult why)
{
    CUgraphExecUpdateResultInfo info;

    RETURNS(cuGraphExecUpdate(exec, wanted, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    cr_assert_eq(info.result, why);
    return info.errorNode;
}

Test(graphs, a_refused_update_says_why_and_changes_nothing)
{
    CUgraphExec exec = instantiate(chain(1, 2));
    CUgraphNode first = add_append(graph, NULL, word, 7);
    CUgraphNode empty;

    cr_assert_null(assert_update_fails(exec, graph, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED));
    OK(cuGraphAddEmptyNode(&empty, graph, NULL, 0));
    cr_assert_not_null(
        assert_update_fails(exec, graph, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED));
    OK(cuGraphAddDependencies(graph, &empty, &first, NULL, 1));
    cr_assert_eq(assert_update_fails(exec, graph, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED),
                 empty);

    OK(cuGraphDestroyNode(empty));
    add_append(graph, first, word, 8);
    OK(cuGraphKernelNodeSetAttribute(first, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                     &(CUkernelNodeAttrValue){.cooperative = 1}));
    assert_update_fails(exec, graph, CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED);
    cr_assert_eq(replay(exec, word), 12);
}

/* A long branch and a short one, which meet in a last node or stay as two sinks. */
static CUgraph two_branches(bool joined, bool short_one_first)
{
    CUgraph made = new_graph();
    CUgraphNode ends[2];

    for (int i = 0; i < 2; i++) {
        ends[i] = add_append(made, NULL, word, 1);
        if (i == short_one_first)
            ends[i] = add_append(made, ends[i], word, 2);
    }
    if (joined)
        OK(cuGraphAddEmptyNode(&(CUgraphNode){0}, made, ends, 2));
    return made;
}

Test(graphs, an_update_pairs_nodes_by_edge_order_and_sink_order)
{
    CUgraphExecUpdateResultInfo info;

    for (int joined = 0; joined < 2; joined++) {
        CUgraphExec exec = instantiate(two_branches(joined, false));

        OK(cuGraphExecUpdate(exec, two_branches(joined, false), &info));
        assert_update_fails(exec, two_branches(joined, true),
                            CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
    }
}
