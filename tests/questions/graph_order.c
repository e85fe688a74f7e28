/* Do node and edge queries keep an order, and does a clone keep what an update pairs by? */
#include "graphs.h"

enum { NODES = 12, EDGES = NODES - 2 };

struct listing {
    CUgraphNode nodes[NODES];
    CUgraphNode from[EDGES];
    CUgraphNode to[EDGES];
    CUgraphEdgeData data[EDGES];
};

static struct listing list(CUgraph graph)
{
    struct listing listing = {0};

    CHECK(cuGraphGetNodes(graph, listing.nodes, &(size_t){NODES}));
    CHECK(cuGraphGetEdges(graph, listing.from, listing.to, listing.data, &(size_t){EDGES}));
    return listing;
}

static bool are_clones(const CUgraphNode *copies, const CUgraphNode *originals, size_t count,
                       CUgraph clone)
{
    for (size_t i = 0; i < count; i++) {
        CUgraphNode copy;

        CHECK(cuGraphNodeFindInClone(&copy, originals[i], clone));
        if (copy != copies[i])
            return false;
    }
    return true;
}

int main(void)
{
    CUgraphNode made[NODES];
    CUgraph clones[2];
    CUkernelNodeAttrValue attribute = {.cooperative = 1};
    CUgraphExecUpdateResultInfo info;

    start_cuda();
    CUdeviceptr values = new_floats(NODES, 0);
    CUgraph graph = new_graph();

    /* Two fans that look alike, so that only an order can tell their nodes apart. */
    for (unsigned i = 0; i < NODES; i++)
        made[i] = add_store(graph, &made[i % 2], i >= 2, values, i, 100);
    CHECK(cuGraphKernelNodeSetAttribute(made[5], CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &attribute));
    struct listing first = list(graph);
    struct listing second = list(graph);

    answer_whether("nodes come in the order they were added",
                   !memcmp(first.nodes, made, sizeof made));
    answer_whether("two queries give one order", !memcmp(&first, &second, sizeof first));
    CHECK(cuGraphClone(&clones[0], graph));
    CHECK(cuGraphClone(&clones[1], graph));
    second = list(clones[0]);
    answer_whether("a clone lists its nodes alike",
                   are_clones(second.nodes, first.nodes, NODES, clones[0]));
    answer_whether("a clone lists its edges alike",
                   are_clones(second.to, first.to, EDGES, clones[0]));

    CUgraphNode copy;

    attribute.cooperative = 0;
    CHECK(cuGraphNodeFindInClone(&copy, made[5], clones[0]));
    CHECK(cuGraphKernelNodeGetAttribute(copy, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &attribute));
    answer_whether("a clone keeps attributes", attribute.cooperative);
    for (unsigned c = 0; c < 2; c++)
        for (unsigned i = 2; i < NODES; i++) {
            CHECK(cuGraphNodeFindInClone(&copy, made[i], clones[c]));
            add_store(clones[c], &copy, 1, values, i, (float)(200 + c));
        }
    CUgraphExec exec = exec_of(clones[0]);

    if (answer_with_code("update between clones extended alike",
                         cuGraphExecUpdate(exec, clones[1], &info)))
        answer_whether("the update took effect", stored_by(exec, values, 5) == 201);
    return 0;
}
