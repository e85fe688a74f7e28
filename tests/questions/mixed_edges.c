/* May a kernel have both a programmatic and a plain incoming edge, and does a clone keep them? */
#include "graphs.h"

int main(void)
{
    CUgraph clone;
    CUgraphExec exec;
    CUgraphNode from;
    CUgraphNode to;
    CUgraphEdgeData kept;

    start_cuda();
    CUdeviceptr values = new_floats(3, 0);
    CUgraph graph = new_graph();
    CUgraphNode first = add_store(graph, NULL, 0, values, 0, 10);
    CUgraphNode last = add_store(graph, NULL, 0, values, 1, 20);

    if (!answer_with_code("a programmatic edge",
                          cuGraphAddDependencies(graph, &first, &last, &programmatic_edge, 1)))
        return 0;
    CHECK(cuGraphClone(&clone, graph));
    CHECK(cuGraphGetEdges(clone, &from, &to, &kept, &(size_t){1}));
    answer_whether("a clone keeps its data", !memcmp(&kept, &programmatic_edge, sizeof kept));
    answer_with_code("removing it", cuGraphRemoveDependencies(clone, &from, &to, &kept, 1));

    CUgraphNode between = add_store(graph, &first, 1, values, 2, 30);

    if (answer_with_code("a plain edge beside it",
                         cuGraphAddDependencies(graph, &between, &last, NULL, 1)) &&
        answer_with_code("instantiating both", cuGraphInstantiateWithFlags(&exec, graph, 0)))
        answer_whether("they run", stored_by(exec, values, 1) == 20);
    return 0;
}
