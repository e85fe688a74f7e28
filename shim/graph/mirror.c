#include "shim/graph/mirror.h"

#include <stdlib.h>
#include <string.h>

#include "shim/driver.h"
#include "shim/graph/pairing.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"
#include "shim/settings.h"

#define UNKNOWN_NODE                                                                               \
    "the program changes one of several like nodes after an update, and which one cannot be told"

void mirror_free(struct mirror *mirror, bool context_gone)
{
    if (!context_gone)
        mirror_obstruct(mirror, NULL, false);
    outline_release(mirror->outline);
    free(mirror->nodes);
    free(mirror->by_name);
    *mirror = (struct mirror){0};
}

static void destroy_clone(CUgraph *clone)
{
    if (*clone)
        driver.cuGraphDestroy(*clone);
    *clone = NULL;
}

/* A clone holds references to the graph's user objects, so none is kept that is not needed. */
void mirror_obstruct(struct mirror *mirror, const char *obstacle, bool stays)
{
    destroy_clone(&mirror->clone);
    for (uint32_t i = 0; mirror->nodes && i < mirror->outline->node_count; i++)
        destroy_clone(&mirror->nodes[i].inside);
    if (!mirror->obstacle || (stays && !mirror->obstacle_stays))
        mirror->obstacle = obstacle;
    mirror->obstacle_stays |= stays;
}

static bool read_graph(struct mirror *mirror, CUgraph graph, struct place place)
{
    CUgraphNode *handles;

    *mirror = (struct mirror){.outline = outline_read(graph, place, &handles)};
    if (mirror->outline)
        mirror->nodes = calloc(mirror->outline->node_count + 1, sizeof *mirror->nodes);
    for (uint32_t i = 0; mirror->nodes && i < mirror->outline->node_count; i++)
        mirror->nodes[i].name = handles[i];
    free(handles);
    if (!mirror->nodes)
        mirror_free(mirror, false);
    return mirror->nodes != NULL;
}

static bool is_device_updatable(CUgraphNode node)
{
    CUkernelNodeAttrValue value = {0};

    return driver.cuGraphKernelNodeGetAttribute(
               node, CU_KERNEL_NODE_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value) ==
               CUDA_SUCCESS &&
           value.deviceUpdatableKernelNode.deviceUpdatable;
}

static const char *find_obstacle(const struct mirror *mirror, uint64_t flags)
{
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return "it can be launched from the device";
    for (uint32_t i = 0; i < mirror->outline->node_count; i++) {
        CUgraphNodeType type = mirror->outline->nodes[i].type;

        if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE)
            return "it allocates or frees memory, so it cannot be cloned";
        if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            return "it has a conditional node, so it cannot be cloned";
        if (type == CU_GRAPH_NODE_TYPE_KERNEL && is_device_updatable(mirror->nodes[i].name))
            return "a node can be updated from the device";
    }
    return NULL;
}

static bool clone_into(CUgraph *clone, CUgraph graph)
{
    if (driver.cuGraphClone(clone, graph) == CUDA_SUCCESS)
        return true;
    *clone = NULL;
    return false;
}

static CUgraph clone_of_holder(const struct mirror *mirror, uint32_t node)
{
    uint32_t holder = mirror->outline->nodes[node].holder;

    return holder == TOP_LEVEL ? mirror->clone : mirror->nodes[holder].inside;
}

/* Now, because the program may destroy its graph as soon as it has the exec. */
static void clone_graph(struct mirror *mirror, CUgraph graph)
{
    bool cloned = clone_into(&mirror->clone, graph);

    for (uint32_t i = mirror->outline->node_count; cloned && i-- > 0;) {
        struct mirror_node *node = &mirror->nodes[i];
        CUgraph child;

        cloned =
            !driver.cuGraphNodeFindInClone(&node->cloned, node->name, clone_of_holder(mirror, i));
        if (cloned && mirror->outline->nodes[i].type == CU_GRAPH_NODE_TYPE_GRAPH)
            cloned = !driver.cuGraphChildGraphNodeGetGraph(node->name, &child) &&
                     clone_into(&node->inside, child);
    }
    if (!cloned)
        mirror_obstruct(mirror, "the driver refused to clone it", false);
}

static bool may_need_probes(const struct graph_outline *outline)
{
    bool needed = settings.level >= LEVEL_DIGEST;

    recorder_lock();
    for (uint32_t i = 0; !needed && i < outline->node_count; i++) {
        const struct work *work = outline->nodes[i].work;

        needed = work && (work->op.kind == OP_DOWNLOAD || asserts_concern(work));
    }
    recorder_unlock();
    return needed;
}

bool mirror_create(struct mirror *mirror, CUgraph graph, struct place place, uint64_t flags)
{
    if (!read_graph(mirror, graph, place))
        return false;
    mirror->obstacle = find_obstacle(mirror, flags);
    if (!mirror->obstacle && may_need_probes(mirror->outline))
        clone_graph(mirror, graph);
    return true;
}

static uint64_t first_id_of(const struct graph_node *node)
{
    return node->first_id ? node->first_id : node->id;
}

/* Setters go on naming the first graph's nodes, and a disabled node stays disabled. */
static bool inherit(struct mirror *fresh, const struct mirror *old, uint32_t holder)
{
    uint32_t *partners = pair_nodes(fresh->outline, old->outline, holder);
    uint32_t end = holder == TOP_LEVEL ? old->outline->node_count : holder;
    uint32_t disabled = 0;

    if (!partners)
        return false;
    for (uint32_t i = holder == TOP_LEVEL ? 0 : end - old->outline->nodes[holder].held; i < end;
         i++)
        disabled += old->outline->nodes[i].disabled;
    for (uint32_t i = 0; i < fresh->outline->node_count; i++) {
        bool paired = partners[i] != UNPAIRED;

        fresh->nodes[i].name = paired ? old->nodes[partners[i]].name : NULL;
        fresh->outline->nodes[i].disabled = paired && old->outline->nodes[partners[i]].disabled;
        if (paired)
            fresh->outline->nodes[i].first_id = first_id_of(&old->outline->nodes[partners[i]]);
        disabled -= fresh->outline->nodes[i].disabled;
    }
    if (disabled)
        mirror_obstruct(fresh, UNKNOWN_NODE, true);
    free(partners);
    return true;
}

bool mirror_update(struct mirror *mirror, CUgraph graph, struct place place, uint64_t flags)
{
    struct mirror fresh;
    bool updated = mirror_create(&fresh, graph, place, flags) && inherit(&fresh, mirror, TOP_LEVEL);

    if (updated && mirror->obstacle_stays)
        mirror_obstruct(&fresh, mirror->obstacle, true);
    mirror_free(updated ? mirror : &fresh, false);
    if (updated)
        *mirror = fresh;
    return updated;
}

static int by_name(const void *a, const void *b, void *nodes)
{
    uintptr_t left = (uintptr_t)((struct mirror_node *)nodes)[*(const uint32_t *)a].name;
    uintptr_t right = (uintptr_t)((struct mirror_node *)nodes)[*(const uint32_t *)b].name;

    return (left > right) - (left < right);
}

/* UNPAIRED if no node has the name. */
static uint32_t find_node(struct mirror *mirror, CUgraphNode name)
{
    uint32_t count = mirror->outline->node_count;
    uint32_t low = 0;

    if (!mirror->by_name) {
        mirror->by_name = malloc((count + 1) * sizeof *mirror->by_name);
        if (!mirror->by_name)
            return UNPAIRED;
        for (uint32_t i = 0; i < count; i++)
            mirror->by_name[i] = i;
        qsort_r(mirror->by_name, count, sizeof *mirror->by_name, by_name, mirror->nodes);
    }
    for (uint32_t high = count; low < high;) {
        uint32_t middle = low + (high - low) / 2;

        if ((uintptr_t)mirror->nodes[mirror->by_name[middle]].name < (uintptr_t)name)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && mirror->nodes[mirror->by_name[low]].name == name ? mirror->by_name[low]
                                                                           : UNPAIRED;
}

/* Records of earlier launches hold the outline as it was. */
static bool own_outline(struct mirror *mirror)
{
    struct graph_outline *copy = mirror->outline->works ? outline_copy(mirror->outline) : NULL;

    if (copy) {
        outline_release(mirror->outline);
        mirror->outline = copy;
    }
    return !mirror->outline->works;
}

bool mirror_has_edit(struct mirror *mirror, const struct node_edit *edit)
{
    uint32_t index = edit->work && edit->work->kernel ? find_node(mirror, edit->node) : UNPAIRED;
    const struct work *old = index == UNPAIRED ? NULL : mirror->outline->nodes[index].work;

    return old && old->function == edit->work->function && !old->op.incomplete &&
           work_same_request(old, edit->work) && old->need == edit->work->need &&
           old->op.region_count == edit->work->op.region_count &&
           (!old->op.region_count || memcmp(old->op.regions, edit->work->op.regions,
                                            old->op.region_count * sizeof *old->op.regions) == 0);
}

bool mirror_edit(struct mirror *mirror, const struct node_edit *edit)
{
    uint32_t index = find_node(mirror, edit->node);

    if (!own_outline(mirror))
        return false;
    if (index == UNPAIRED) {
        mirror_obstruct(mirror, UNKNOWN_NODE, false);
        return true;
    }
    if (mirror->clone && edit->set(mirror->nodes[index].cloned, edit->params) != CUDA_SUCCESS)
        mirror_obstruct(mirror, "the driver refused an edit of its clone", false);
    mirror->outline->nodes[index].event = edit->event;
    if (edit->work && mirror->outline->nodes[index].work) {
        edit->work->names = mirror->outline->nodes[index].work->names;
        work_release(mirror->outline->nodes[index].work);
        mirror->outline->nodes[index].work = work_hold(edit->work);
    }
    return true;
}

bool mirror_enable(struct mirror *mirror, CUgraphNode node, bool enabled)
{
    uint32_t index = find_node(mirror, node);

    if (index != UNPAIRED && mirror->outline->nodes[index].disabled != enabled)
        return true;
    if (!own_outline(mirror))
        return false;
    if (index == UNPAIRED)
        mirror_obstruct(mirror, UNKNOWN_NODE, true);
    else
        mirror->outline->nodes[index].disabled = !enabled;
    return true;
}

/* Leaves the old child's clones in `child`. */
static void swap_clones(struct mirror *mirror, uint32_t holder, struct mirror *child)
{
    struct mirror_node *held = &mirror->nodes[holder - child->outline->node_count];
    CUgraph old_clone = mirror->nodes[holder].inside;

    mirror->nodes[holder].inside = child->clone;
    child->clone = old_clone;
    for (uint32_t i = 0; i < child->outline->node_count; i++) {
        struct mirror_node old = held[i];

        held[i] = child->nodes[i];
        child->nodes[i] = old;
    }
    free(mirror->by_name);
    mirror->by_name = NULL;
}

static bool splice(struct mirror *mirror, uint32_t holder, struct mirror *child)
{
    if (!inherit(child, mirror, holder) || !outline_splice(mirror->outline, holder, child->outline))
        return false;
    swap_clones(mirror, holder, child);
    if (child->obstacle)
        mirror_obstruct(mirror, child->obstacle, child->obstacle_stays);
    return true;
}

bool mirror_replace_child(struct mirror *mirror, CUgraphNode node, CUgraph child,
                          struct place place)
{
    uint32_t index = find_node(mirror, node);
    struct mirror fresh;

    if (!own_outline(mirror))
        return false;
    if (index == UNPAIRED) {
        mirror_obstruct(mirror, UNKNOWN_NODE, false);
        return true;
    }
    if (!read_graph(&fresh, child, place))
        return false;
    if (mirror->clone)
        clone_graph(&fresh, child);
    bool replaced = splice(mirror, index, &fresh);

    mirror_free(&fresh, false);
    return replaced;
}
