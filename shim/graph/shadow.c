#include "shim/graph/shadow.h"

#include <stdlib.h>
#include <string.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/surgery.h"
#include "shim/recorder.h"
#include "shim/settings.h"

static struct range_map shadows;

struct shadow *shadow_find(CUgraphExec exec)
{
    recorder_lock();
    struct shadow *shadow = range_map_find(&shadows, (uintptr_t)exec, 1);
    recorder_unlock();
    return shadow;
}

struct shadow *shadow_take(CUgraphExec exec)
{
    recorder_lock();
    struct shadow *shadow = range_map_take(&shadows, (uintptr_t)exec, 1);
    recorder_unlock();
    return shadow;
}

void shadow_put_back(struct shadow *shadow)
{
    recorder_lock();
    bool stored = range_map_put(&shadows, shadow);
    recorder_unlock();
    if (!stored)
        recorder_stop(OUT_OF_MEMORY);
}

/* A launch in flight finishes first, and its entry holds the plan. */
static void discard_probed(const struct shadow *shadow, struct probed_exec *probed)
{
    if (probed->exec && !shadow->context->gone)
        driver.cuGraphExecDestroy(probed->exec);
    plan_release(probed->plan);
    *probed = (struct probed_exec){0};
}

static void discard_all_probed(struct shadow *shadow)
{
    for (enum probing probing = 0; probing < PROBING_COUNT; probing++)
        discard_probed(shadow, &shadow->probed[probing]);
    shadow->outdated = false;
}

/* The clone holds references to the graph's user objects, so it must not outlive the exec. */
static void discard_graph(struct shadow *shadow)
{
    if (shadow->clone && !shadow->context->gone)
        driver.cuGraphDestroy(shadow->clone);
    free(shadow->clone_nodes);
    free(shadow->own_nodes);
    outline_release(shadow->outline);
    shadow->clone = NULL;
    shadow->clone_nodes = NULL;
    shadow->own_nodes = NULL;
    shadow->outline = NULL;
    shadow->described = false;
    shadow->obstacle_noted = false;
}

void shadow_destroy(struct shadow *shadow)
{
    if (!shadow)
        return;
    CUstreamCaptureMode mode = capture_mode_relax();
    discard_all_probed(shadow);
    discard_graph(shadow);
    if (shadow->last_launch && !shadow->context->gone)
        driver.cuEventDestroy_v2(shadow->last_launch);
    capture_mode_restore(mode);
    pthread_mutex_destroy(&shadow->launching);
    free(shadow);
}

static bool is_device_updatable(CUgraphNode node)
{
    CUkernelNodeAttrValue value = {0};

    return driver.cuGraphKernelNodeGetAttribute(
               node, CU_KERNEL_NODE_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value) ==
               CUDA_SUCCESS &&
           value.deviceUpdatableKernelNode.deviceUpdatable;
}

static const char *find_obstacle(const struct shadow *shadow, const CUgraphNode *handles)
{
    if (shadow->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return "it can be launched from the device";
    for (uint32_t i = 0; i < shadow->outline->node_count; i++) {
        CUgraphNodeType type = shadow->outline->nodes[i].type;

        if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
            return "it allocates or frees memory, so it cannot be cloned";
        if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            return "it has a conditional node, so it cannot be cloned";
        if (type == CU_GRAPH_NODE_TYPE_KERNEL && is_device_updatable(handles[i]))
            return "a node can be updated from the device";
    }
    return NULL;
}

/* Now, because the application may destroy its graph as soon as it has the exec. */
static const char *clone_graph(struct shadow *shadow, CUgraph graph, CUgraphNode *handles)
{
    if (driver.cuGraphClone(&shadow->clone, graph) != CUDA_SUCCESS) {
        shadow->clone = NULL;
        return "the driver refused to clone it";
    }
    for (uint32_t i = 0; i < shadow->outline->node_count; i++)
        if (driver.cuGraphNodeFindInClone(&handles[i], handles[i], shadow->clone) != CUDA_SUCCESS)
            return "its nodes were not found in its clone";
    if (!shadow->last_launch &&
        driver.cuEventCreate(&shadow->last_launch, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
        shadow->last_launch = NULL;
        return "the driver refused an event for it";
    }
    return NULL;
}

static void note_instantiation(const struct shadow *shadow)
{
    cJSON *record = report_record("instantiate");

    json_put(record, "graph", json_count(shadow->outline->id));
    recorder_note(record);
}

static void remember_own_nodes(struct shadow *shadow)
{
    size_t size = (shadow->outline->node_count + 1) * sizeof *shadow->own_nodes;

    shadow->own_nodes = malloc(size);
    if (shadow->own_nodes)
        memcpy(shadow->own_nodes, shadow->clone_nodes, size);
}

static void adopt_graph(struct shadow *shadow, CUgraph graph, bool first)
{
    CUstreamCaptureMode mode = capture_mode_relax();

    /* Destroying an exec is reported to break a capture in progress, so that may have to wait. */
    shadow->outdated = !first;
    if (!capture_is_open())
        discard_all_probed(shadow);
    discard_graph(shadow);
    shadow->outline = outline_read(graph, shadow->context->place, &shadow->clone_nodes);
    if (shadow->outline && first)
        remember_own_nodes(shadow);
    if (shadow->outline && !shadow->ruled_out) {
        shadow->obstacle = find_obstacle(shadow, shadow->clone_nodes);
        if (!shadow->obstacle && (settings.level >= LEVEL_DIGEST || shadow->outline->has_download))
            shadow->obstacle = clone_graph(shadow, graph, shadow->clone_nodes);
    }
    capture_mode_restore(mode);
    if (shadow->outline)
        note_instantiation(shadow);
    else
        recorder_stop("the nodes of a graph could not be read");
}

void shadow_create(CUgraphExec exec, CUgraph graph, uint64_t flags)
{
    /* A context that died took its execs along, and this handle may have been one of them. */
    shadow_destroy(shadow_take(exec));
    struct context *context = recorder_is_running() ? context_current() : NULL;

    if (!context)
        return;
    struct shadow *shadow = malloc(sizeof *shadow);
    if (!shadow) {
        recorder_stop(OUT_OF_MEMORY);
        return;
    }
    *shadow = (struct shadow){.handle = handle_range(exec), .context = context, .flags = flags};
    pthread_mutex_init(&shadow->launching, NULL);
    adopt_graph(shadow, graph, true);
    shadow_put_back(shadow);
}

void shadow_update(CUgraphExec exec, CUgraph graph)
{
    struct shadow *shadow = shadow_find(exec);

    if (shadow && recorder_is_running())
        adopt_graph(shadow, graph, false);
}

void shadow_rule_out(struct shadow *shadow, const char *obstacle)
{
    if (shadow) {
        shadow->ruled_out = true;
        shadow->obstacle = obstacle;
    }
}

static bool mirror_edit(struct shadow *shadow, CUgraphNode node,
                        CUresult (*set)(CUgraphNode, const void *), const void *params)
{
    uint32_t index = 0;
    uint64_t order;
    bool failed = false;

    while (index < shadow->outline->node_count && shadow->own_nodes[index] != node)
        index++;
    if (index == shadow->outline->node_count ||
        set(shadow->clone_nodes[index], params) != CUDA_SUCCESS)
        return false;
    struct work *work =
        capture_describe(shadow->clone_nodes[index], shadow->outline->nodes[index].type,
                         shadow->context->place, &order, &failed);
    /* Records of earlier launches hold the outline as it was, so the first edit copies it. */
    bool shared = shadow->described;
    struct graph_outline *outline =
        shared ? outline_copy(shadow->outline) : outline_hold(shadow->outline);

    if (!outline || failed || !work || !outline_replace(outline, index, work)) {
        work_release(work);
        outline_release(outline);
        return false;
    }
    outline_release(shadow->outline);
    shadow->outline = outline;
    shadow->described = false;
    shadow->outdated = true;
    if (shared)
        note_instantiation(shadow);
    return true;
}

void shadow_mirror_edit(CUgraphExec exec, CUgraphNode node,
                        CUresult (*set)(CUgraphNode, const void *), const void *params)
{
    struct shadow *shadow = shadow_find(exec);

    if (!shadow)
        return;
    bool can_mirror =
        recorder_is_running() && shadow->clone && shadow->own_nodes && !shadow->obstacle;
    CUstreamCaptureMode mode = capture_mode_relax();

    if (!can_mirror || !mirror_edit(shadow, node, set, params))
        shadow_rule_out(shadow, shadow->obstacle ? shadow->obstacle : UNMIRRORED_EDIT);
    capture_mode_restore(mode);
}

static void build_probed(struct shadow *shadow, enum probing probing)
{
    struct probed_exec *probed = &shadow->probed[probing];
    const struct graph_outline *outline = shadow->outline;

    recorder_lock();
    probed->checked_epoch = memory_epoch();
    probed->plan = plan_create(outline->works, outline->node_count, shadow->context->place,
                               probing == PROBE_DOWNLOADS);
    recorder_unlock();
    if (probed->plan && plan_is_empty(probed->plan))
        return;
    if (!probed->plan || !plan_claim_graph_slot(probed->plan)) {
        shadow->obstacle = "too many other graphs are probed";
    } else if (surgery_instantiate(shadow->context, shadow->clone, shadow->clone_nodes, outline,
                                   probed->plan,
                                   shadow->flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY,
                                   &probed->exec) != CUDA_SUCCESS) {
        probed->exec = NULL;
        shadow->obstacle = "the driver refused it with probes";
    }
}

/* Probes keep their addresses for every replay, while the application may free them. */
static bool reads_freed_memory(const struct shadow *shadow, struct probed_exec *probed)
{
    recorder_lock();
    bool readable = probed->checked_epoch == memory_epoch() ||
                    plan_is_readable(probed->plan, shadow->context->place);
    if (readable)
        probed->checked_epoch = memory_epoch();
    recorder_unlock();
    return !readable;
}

struct probed_exec *shadow_prepare(struct shadow *shadow, enum probing probing)
{
    struct probed_exec *probed = &shadow->probed[probing];

    if (shadow->obstacle || !shadow->clone)
        return NULL;
    if (shadow->outdated && capture_is_open())
        return NULL;
    if (shadow->outdated || !probed->plan ||
        (reads_freed_memory(shadow, probed) && !capture_is_open())) {
        CUstreamCaptureMode mode = capture_mode_relax();

        if (shadow->outdated)
            discard_all_probed(shadow);

        discard_probed(shadow, probed);
        build_probed(shadow, probing);
        capture_mode_restore(mode);
    }
    return probed->exec ? probed : NULL;
}
