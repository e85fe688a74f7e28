#include "user_object.h"

#include "gate.h"
#include "handlers.h"
#include "scheduler.h"

#include <limits.h>

struct CUuserObject_st {
    struct object object;
    CUDA_HOST_NODE_PARAMS destructor;
    uint64_t program_references;
    uint64_t graph_references;
};

static void destroy_if_unused(CUuserObject object)
{
    if (object->program_references || object->graph_references)
        return;

    struct operation *operation = operation_create(CU_GRAPH_NODE_TYPE_HOST, NULL);
    operation->host = object->destructor;

    struct task *task = task_create(operation);
    task_submit(task);
    task_release(task);
    operation_release(operation);
    object_destroy(&object->object);
}

static void release_for_graph(CUuserObject object, uint64_t count)
{
    object->graph_references -= count;
    destroy_if_unused(object);
}

void user_objects_replace(CUgraph graph, CUgraph source)
{
    /* An object that both hold stays alive through the source's references. */
    for (size_t i = 0; i < graph->user_objects.count; i++)
        release_for_graph(graph->user_objects.items[i].object, graph->user_objects.items[i].count);
    ARRAY_FREE(graph->user_objects);
    for (size_t i = 0; source && i < source->user_objects.count; i++) {
        struct user_reference reference = source->user_objects.items[i];

        reference.object->graph_references += reference.count;
        ARRAY_PUSH(graph->user_objects, reference);
    }
}

static bool is_count(unsigned count)
{
    return count && count <= INT_MAX;
}

static CUresult check_references(CUuserObject object, unsigned count)
{
    return object_is(object, OBJECT_USER) && is_count(count) ? CUDA_SUCCESS
                                                             : CUDA_ERROR_INVALID_VALUE;
}

static void take_from_program(CUuserObject object, unsigned count)
{
    if (count > object->program_references)
        stop("%s: the caller does not own these references, which is undefined behaviour",
             gate_current_entry()->symbol);
    object->program_references -= count;
}

CUresult on_cuUserObjectCreate(CUuserObject *out, void *data, CUhostFn destructor, unsigned count,
                               unsigned flags)
{
    if (!out || !destructor || !is_count(count) || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return CUDA_ERROR_INVALID_VALUE;
    *out = object_create(OBJECT_USER, sizeof(**out));
    (*out)->destructor = (CUDA_HOST_NODE_PARAMS){destructor, data};
    (*out)->program_references = count;
    return CUDA_SUCCESS;
}

CUresult on_cuUserObjectRetain(CUuserObject object, unsigned count)
{
    TRY(check_references(object, count));
    object->program_references += count;
    return CUDA_SUCCESS;
}

CUresult on_cuUserObjectRelease(CUuserObject object, unsigned count)
{
    TRY(check_references(object, count));
    take_from_program(object, count);
    destroy_if_unused(object);
    return CUDA_SUCCESS;
}

/* The graph's count of references if it has none to this object. */
static size_t index_in(CUgraph graph, CUuserObject object)
{
    size_t index = 0;

    while (index < graph->user_objects.count && graph->user_objects.items[index].object != object)
        index++;
    return index;
}

CUresult on_cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                    unsigned flags)
{
    TRY(check_references(object, count));
    if (!object_is(graph, OBJECT_GRAPH) || flags > CU_GRAPH_USER_OBJECT_MOVE)
        return CUDA_ERROR_INVALID_VALUE;
    if (flags)
        take_from_program(object, count);

    size_t index = index_in(graph, object);
    if (index == graph->user_objects.count)
        ARRAY_PUSH(graph->user_objects, (struct user_reference){.object = object});
    graph->user_objects.items[index].count += count;
    object->graph_references += count;
    return CUDA_SUCCESS;
}

CUresult on_cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count)
{
    TRY(check_references(object, count));
    if (!object_is(graph, OBJECT_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;

    size_t index = index_in(graph, object);
    if (index == graph->user_objects.count || count > graph->user_objects.items[index].count)
        return CUDA_ERROR_INVALID_VALUE;
    graph->user_objects.items[index].count -= count;
    if (!graph->user_objects.items[index].count)
        ARRAY_REMOVE(graph->user_objects, index);
    release_for_graph(object, count);
    return CUDA_SUCCESS;
}
