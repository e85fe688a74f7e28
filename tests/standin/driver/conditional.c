#include "conditional.h"

#include "context.h"
#include "handlers.h"

void condition_release(struct condition *condition)
{
    if (--condition->references == 0)
        object_destroy(&condition->object);
}

static struct condition *find_condition(CUcontext context, uint64_t handle)
{
    struct condition *condition = as_pointer(handle);

    return object_is(condition, OBJECT_CONDITION) && condition->context == context ? condition
                                                                                   : NULL;
}

bool condition_set(CUcontext context, uint64_t handle, unsigned value)
{
    struct condition *condition = find_condition(context, handle);

    if (condition)
        condition->value = value;
    return condition;
}

void conditions_reset(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];

        if (node->child)
            conditions_reset(node->child);
        if (node_type(node) != CU_GRAPH_NODE_TYPE_CONDITIONAL)
            continue;

        struct condition *condition = node->operation->conditional.condition;
        if (condition->has_default)
            condition->value = condition->default_value;
    }
}

CUresult on_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *out, CUgraph graph,
                                           CUcontext context, unsigned default_value,
                                           unsigned flags)
{
    if (!out || !object_is(graph, OBJECT_GRAPH) || !context || flags > CU_GRAPH_COND_ASSIGN_DEFAULT)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(context_resolve(context, &context));

    struct condition *condition = object_create(OBJECT_CONDITION, sizeof(*condition));
    condition->references = 1;
    condition->graph = graph;
    condition->graph_id = graph->object.id;
    condition->context = context;
    condition->has_default = flags;
    condition->default_value = default_value;
    condition->value = seeded_hash(condition->object.id) % 2;
    ARRAY_PUSH(graph->conditions, condition);
    *out = (uintptr_t)condition;
    return CUDA_SUCCESS;
}

bool conditional_body_takes(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_EMPTY ||
           type == CU_GRAPH_NODE_TYPE_GRAPH || type == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

static bool size_fits(const CUDA_CONDITIONAL_NODE_PARAMS *params)
{
    switch (params->type) {
    case CU_GRAPH_COND_TYPE_IF:
        return params->size == 1 || params->size == 2;
    case CU_GRAPH_COND_TYPE_WHILE:
        return params->size == 1;
    default:
        return params->type == CU_GRAPH_COND_TYPE_SWITCH && params->size;
    }
}

CUresult conditional_prepare(CUgraph graph, const CUDA_CONDITIONAL_NODE_PARAMS *params,
                             struct operation **operation, CUgraph *child)
{
    struct condition *condition = find_condition(params->ctx, params->handle);

    if (!condition || condition->has_node || !size_fits(params) ||
        !object_survives(condition->graph, condition->graph_id) ||
        !graph_encloses(condition->graph, graph))
        return CUDA_ERROR_INVALID_VALUE;
    condition->has_node = true;
    condition->references++;
    *operation = operation_create(CU_GRAPH_NODE_TYPE_CONDITIONAL, params->ctx);
    (*operation)->conditional = (struct conditional){condition, params->type};
    *child = graph_create();
    for (unsigned i = 0; i < params->size; i++) {
        CUgraph body = graph_create();

        body->is_body = true;
        graph_add_node(*child, operation_create(CU_GRAPH_NODE_TYPE_GRAPH, NULL), body);
    }
    return CUDA_SUCCESS;
}

CUgraph *conditional_lend_bodies(CUgraphNode node)
{
    node->bodies = allocate(node->child->nodes.count * sizeof(CUgraph));
    for (size_t i = 0; i < node->child->nodes.count; i++)
        node->bodies[i] = node->child->nodes.items[i]->child;
    return node->bodies;
}

CUgraph conditional_next_body(CUgraphNode node, unsigned bodies_run)
{
    const struct conditional *conditional = &node->operation->conditional;
    unsigned value = conditional->condition->value;
    size_t index = conditional->type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value;

    if (index >= node->child->nodes.count ||
        (bodies_run && conditional->type != CU_GRAPH_COND_TYPE_WHILE))
        return NULL;
    return node->child->nodes.items[index]->child;
}
