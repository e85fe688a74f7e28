#include "shim/graph/surgery.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/probe_launch.h"

/* A node of the clone with its probes. `head` and `tail` are the node itself where it has none. */
struct site {
    CUgraphNode node;
    CUgraphNode head;
    CUgraphNode tail;
    bool probed_by_successor;
};

struct surgery {
    const struct context *context;
    const struct graph_outline *outline;
    const struct plan *plan;
    CUgraph graph;
    struct site *sites;
    CUresult result;
};

static void add_edge(struct surgery *surgery, CUgraphNode from, CUgraphNode to)
{
    if (surgery->result == CUDA_SUCCESS)
        surgery->result = driver.cuGraphAddDependencies_v2(surgery->graph, &from, &to, NULL, 1);
}

/* A probe after one node and before another, either of which may be absent (-1).
 * NULL if it would have nothing to do. */
static CUgraphNode add_probe(struct surgery *surgery, int64_t after, int64_t before)
{
    struct probe_many probe = {.header.graph_slot = (uint32_t)surgery->plan->graph_slot};
    CUgraphNode node = NULL;
    void *param;

    if (after >= 0)
        plan_add_tasks(surgery->plan, (uint32_t)after, PHASE_AFTER, &probe);
    if (before >= 0)
        plan_add_tasks(surgery->plan, (uint32_t)before, PHASE_BEFORE, &probe);
    if (!probe.header.task_count || surgery->result != CUDA_SUCCESS)
        return NULL;

    CUDA_KERNEL_NODE_PARAMS kernel = probe_kernel(surgery->context, &probe, &param);
    surgery->result = driver.cuGraphAddKernelNode_v2(&node, surgery->graph, NULL, 0, &kernel);
    if (after >= 0)
        add_edge(surgery, surgery->sites[after].node, node);
    if (before >= 0)
        add_edge(surgery, node, surgery->sites[before].node);
    return node;
}

/* On an unbranched edge, one probe does both jobs. */
static bool shares_probe(const struct graph_outline *outline, const struct graph_node *node)
{
    return node->edge_count == 1 && !node->edges[0].overlapping &&
           outline->nodes[node->edges[0].from].successor_count == 1;
}

/* Making an overlapping node wait for its source's end could deadlock the pair. Its probe waits
 * for what the source waits for. */
static void order_beside(struct surgery *surgery, uint32_t source, CUgraphNode probe, bool *ordered)
{
    const struct graph_node *node = &surgery->outline->nodes[source];

    for (uint32_t i = 0; i < node->edge_count; i++) {
        uint32_t from = node->edges[i].from;

        if (node->edges[i].overlapping) {
            order_beside(surgery, from, probe, ordered);
        } else if (!ordered[from]) {
            ordered[from] = true;
            add_edge(surgery, surgery->sites[from].tail, probe);
        }
    }
}

static void probe_node(struct surgery *surgery, uint32_t index)
{
    const struct graph_node *node = &surgery->outline->nodes[index];
    struct site *site = &surgery->sites[index];
    bool shared = shares_probe(surgery->outline, node);
    CUgraphNode head = add_probe(surgery, shared ? (int64_t)node->edges[0].from : -1, index);
    CUgraphNode tail = site->probed_by_successor ? NULL : add_probe(surgery, index, -1);

    site->head = head ? head : site->node;
    site->tail = tail ? tail : site->node;
    bool overlaps = false;
    for (uint32_t i = 0; i < node->edge_count; i++)
        overlaps |= node->edges[i].overlapping;
    if (overlaps && head) {
        bool *ordered = calloc(index + 1, sizeof *ordered);

        if (ordered)
            order_beside(surgery, index, head, ordered);
        else
            surgery->result = CUDA_ERROR_OUT_OF_MEMORY;
        free(ordered);
        return;
    }
    for (uint32_t i = 0; !shared && i < node->edge_count; i++) {
        const struct site *source = &surgery->sites[node->edges[i].from];
        bool is_new = source->tail != source->node || site->head != site->node;

        if (is_new && !node->edges[i].overlapping)
            add_edge(surgery, source->tail, site->head);
    }
}

CUresult surgery_instantiate(const struct context *context, CUgraph graph,
                             const CUgraphNode *handles, const struct graph_outline *outline,
                             const struct plan *plan, uint64_t flags, CUgraphExec *exec)
{
    struct surgery surgery = {.context = context, .outline = outline, .plan = plan};

    surgery.sites = calloc(outline->node_count + 1, sizeof *surgery.sites);
    if (!surgery.sites)
        return CUDA_ERROR_OUT_OF_MEMORY;
    surgery.result = driver.cuGraphClone(&surgery.graph, graph);
    bool cloned = surgery.result == CUDA_SUCCESS;

    for (uint32_t i = 0; i < outline->node_count && surgery.result == CUDA_SUCCESS; i++) {
        surgery.result =
            driver.cuGraphNodeFindInClone(&surgery.sites[i].node, handles[i], surgery.graph);
        if (shares_probe(outline, &outline->nodes[i]))
            surgery.sites[outline->nodes[i].edges[0].from].probed_by_successor = true;
    }
    for (uint32_t i = 0; i < outline->node_count && surgery.result == CUDA_SUCCESS; i++)
        probe_node(&surgery, i);
    if (surgery.result == CUDA_SUCCESS)
        surgery.result = driver.cuGraphInstantiateWithFlags(exec, surgery.graph, flags);
    if (cloned)
        driver.cuGraphDestroy(surgery.graph);
    free(surgery.sites);
    return surgery.result;
}
