/* Which nodes does a setter take after cuGraphExecUpdate, and can it name one inside a child? */
#include "graphs.h"

struct nested {
    CUgraph graph;
    CUgraphNode outer;
    CUgraphNode inner;
};

static struct nested build(CUdeviceptr values, float value)
{
    struct nested nested = {.graph = new_graph()};
    CUgraph child = new_graph();
    CUgraphNode holder;

    add_store(child, NULL, 0, values, 1, value);
    nested.outer = add_store(nested.graph, NULL, 0, values, 0, value);
    CHECK(cuGraphAddChildGraphNode(&holder, nested.graph, &nested.outer, 1, child));
    CHECK(cuGraphChildGraphNodeGetGraph(holder, &child));
    CHECK(cuGraphGetNodes(child, &nested.inner, &(size_t){1}));
    return nested;
}

static void ask(const char *question, CUgraphExec exec, CUgraphNode node, struct store store)
{
    CUDA_KERNEL_NODE_PARAMS params = store_params(&store);

    if (cuGraphExecKernelNodeSetParams(exec, node, &params) != CUDA_SUCCESS)
        answer(question, "refused");
    else
        answer(question,
               stored_by(exec, store.values, store.index) == store.value ? "set" : "ignored");
}

int main(void)
{
    CUgraphExecUpdateResultInfo info;

    start_cuda();
    CUdeviceptr values = new_floats(2, 0);
    struct nested first = build(values, 10);
    struct nested second = build(values, 20);
    CUgraphExec exec = exec_of(first.graph);

    ask("a child's node", exec, first.inner, (struct store){values, 1, 30, {0}});
    CHECK(cuGraphExecUpdate(exec, second.graph, &info));
    ask("after an update, the first graph's node", exec, first.outer,
        (struct store){values, 0, 40, {0}});
    ask("after an update, its child's node", exec, first.inner, (struct store){values, 1, 50, {0}});
    ask("after an update, the second graph's node", exec, second.outer,
        (struct store){values, 0, 60, {0}});
    return 0;
}
