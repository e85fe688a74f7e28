#include "shim/graph/surgery.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/probe_launch.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"

/* A node of the new graph with its probes. `head` and `tail` are the node itself where it has
 * none. */
struct site {
    CUgraph graph;  /* that holds it */
    CUgraph inside; /* a child graph's, until the node is made from it */
    CUgraphNode node;
    CUgraphNode head;
    CUgraphNode tail;
    uint32_t ordered_before; /* marks the last probe that order_head made wait for it */
    bool replaced;
    bool probed_by_successor;
};

struct surgery {
    const struct context *context;
    const struct mirror *mirror;
    const struct graph_outline *outline;
    const struct plan *plan;
    struct site *sites;
    CUresult result;
};

/* Makes a driver call unless an earlier one has failed. */
#define TRY(surgery, call) ((surgery)->result = (surgery)->result ? (surgery)->result : driver.call)

static void add_edge(struct surgery *surgery, CUgraph graph, CUgraphNode from, CUgraphNode to)
{
    TRY(surgery, cuGraphAddDependencies_v2(graph, &from, &to, NULL, 1));
}

/* A probe after one node and before another, either of which may be absent (-1).
 * NULL if it would have nothing to do. */
static CUgraphNode add_probe(struct surgery *surgery, CUgraph graph, int64_t after, int64_t before)
{
    struct probe_many probe = {
        .header = {.graph_slot = (uint32_t)surgery->plan->graph_slot, .is_node = true}};
    const struct work *next = before >= 0 ? surgery->outline->works[before] : NULL;
    CUgraphNode node = NULL;
    void *param;

    if (after >= 0)
        plan_add_tasks(surgery->plan, (uint32_t)after, PHASE_AFTER, &probe);
    if (after >= 0 && surgery->outline->works[after])
        probe.header.ended_mark = plan_mark_offset(surgery->plan, (uint32_t)after);
    if (next) {
        probe.header.begun_mark = plan_mark_offset(surgery->plan, (uint32_t)before);
        plan_add_tasks(surgery->plan, (uint32_t)before, PHASE_BEFORE, &probe);
        probe.header.moment.step = surgery->outline->nodes[before].steps_in;
        recorder_lock();
        asserts_fire_work(next, &probe.header.asserts);
        recorder_unlock();
    }
    if (!probe.header.task_count && !probe.header.asserts.count)
        return NULL;

    CUDA_KERNEL_NODE_PARAMS kernel = probe_kernel(surgery->context, &probe, &param);
    TRY(surgery, cuGraphAddKernelNode_v2(&node, graph, NULL, 0, &kernel));
    if (after >= 0)
        add_edge(surgery, graph, surgery->sites[after].node, node);
    if (before >= 0)
        add_edge(surgery, graph, node, surgery->sites[before].node);
    return node;
}

/* Orders the probe before node `index` after all that `beside` waits for. Making an overlapping
 * node wait for its source's end could deadlock the pair, so there the source's start stands in. */
static void order_head(struct surgery *surgery, uint32_t index, uint32_t beside)
{
    const struct site *site = &surgery->sites[index];
    const struct graph_edge *edges = edges_into(surgery->outline, beside);

    for (uint32_t i = 0; i < surgery->outline->nodes[beside].edge_count; i++) {
        struct site *source = &surgery->sites[edges[i].from];
        uint32_t mark = 2 * (index + 1) + is_overlapping(&edges[i]);

        /* Waiting for its end covers waiting for its start. */
        if (source->ordered_before == mark || source->ordered_before == 2 * (index + 1))
            continue;
        source->ordered_before = mark;
        if (!is_overlapping(&edges[i]))
            add_edge(surgery, site->graph, source->tail, site->head);
        else if (source->head != source->node)
            add_edge(surgery, site->graph, source->head, site->head);
        else
            order_head(surgery, index, edges[i].from);
    }
}

static bool is_programmatic(const struct graph_edge *edge)
{
    return edge->data.type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
}

/* Keeps the program's edge, unless a path through a probe has taken its place and it would leave a
 * kernel with a programmatic edge beside a plain one, which no header promises to work. */
static void settle_edge(struct surgery *surgery, uint32_t index, const struct graph_edge *edge,
                        bool bypassed)
{
    const struct site *site = &surgery->sites[index];
    const struct site *source = &surgery->sites[edge->from];
    bool keeps_port = !source->replaced && is_overlapping(edge);
    CUgraphEdgeData data = {.from_port = keeps_port ? edge->data.from_port : 0};

    if (site->replaced || source->replaced)
        TRY(surgery, cuGraphAddDependencies_v2(site->graph, &source->node, &site->node, &data, 1));
    else if (bypassed && is_programmatic(edge) && !is_overlapping(edge))
        TRY(surgery,
            cuGraphRemoveDependencies_v2(site->graph, &source->node, &site->node, &edge->data, 1));
}

static void probe_node(struct surgery *surgery, uint32_t index)
{
    const struct graph_edge *edges = edges_into(surgery->outline, index);
    struct site *site = &surgery->sites[index];
    bool shared = shares_probe(surgery->outline, index);
    CUgraphNode head = add_probe(surgery, site->graph, shared ? (int64_t)edges->from : -1, index);
    CUgraphNode tail =
        site->probed_by_successor ? NULL : add_probe(surgery, site->graph, index, -1);

    site->head = head ? head : site->node;
    site->tail = tail ? tail : site->node;
    if (head && !shared)
        order_head(surgery, index, index);
    for (uint32_t i = 0; i < surgery->outline->nodes[index].edge_count; i++) {
        const struct site *source = &surgery->sites[edges[i].from];
        bool after_probe = source->tail != source->node && !is_overlapping(&edges[i]);

        if (after_probe && !head)
            add_edge(surgery, site->graph, source->tail, site->node);
        settle_edge(surgery, index, &edges[i], head || after_probe);
    }
}

static void destroy_graph(CUgraph *graph)
{
    if (*graph)
        driver.cuGraphDestroy(*graph);
    *graph = NULL;
}

/* A child graph gives way to its probed form, and a disabled node to an empty one. Its edges go
 * with the old node, and settle_edge brings them back. */
static void replace_node(struct surgery *surgery, uint32_t index)
{
    struct site *site = &surgery->sites[index];

    site->replaced = site->inside || surgery->outline->nodes[index].disabled;
    if (site->replaced)
        TRY(surgery, cuGraphDestroyNode(site->node));
    if (site->inside)
        TRY(surgery, cuGraphAddChildGraphNode(&site->node, site->graph, NULL, 0, site->inside));
    else if (site->replaced)
        TRY(surgery, cuGraphAddEmptyNode(&site->node, site->graph, NULL, 0));
    destroy_graph(&site->inside);
}

static CUgraph copy_graph(struct surgery *surgery, CUgraph graph)
{
    CUgraph copy = NULL;

    return graph && TRY(surgery, cuGraphClone(&copy, graph)) == CUDA_SUCCESS ? copy : NULL;
}

/* Backwards, since a holder comes after what it holds. */
static void find_sites(struct surgery *surgery, CUgraph top)
{
    const struct graph_outline *outline = surgery->outline;

    for (uint32_t i = outline->node_count; i-- > 0;) {
        struct site *site = &surgery->sites[i];
        uint32_t holder = outline->nodes[i].holder;

        site->graph = holder == TOP_LEVEL ? top : surgery->sites[holder].inside;
        site->inside = copy_graph(surgery, surgery->mirror->nodes[i].inside);
        TRY(surgery,
            cuGraphNodeFindInClone(&site->node, surgery->mirror->nodes[i].cloned, site->graph));
        if (shares_probe(outline, i))
            surgery->sites[edges_into(outline, i)->from].probed_by_successor = true;
    }
}

CUresult surgery_build(const struct context *context, const struct mirror *mirror,
                       const struct plan *plan, CUgraph *graph)
{
    struct surgery surgery = {context, mirror, mirror->outline, plan, NULL, CUDA_SUCCESS};

    surgery.sites = calloc(mirror->outline->node_count + 1, sizeof *surgery.sites);
    if (!surgery.sites)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *graph = copy_graph(&surgery, mirror->clone);
    find_sites(&surgery, *graph);
    for (uint32_t i = 0; i < mirror->outline->node_count; i++) {
        replace_node(&surgery, i);
        probe_node(&surgery, i);
    }
    if (surgery.result != CUDA_SUCCESS)
        destroy_graph(graph);
    free(surgery.sites);
    return surgery.result;
}
