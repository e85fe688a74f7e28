#include "signatures/ptx/flow.h"

/* A thread has at most this much local memory. */
enum { MAX_OBJECT_BYTES = 512 << 10 };

void flow_free(struct flow *flow)
{
    for (uint32_t i = 0; i < flow->objects.count; i++)
        free(flow->objects.items[i].loaded);
    free(flow->nodes.items);
    free(flow->edges.items);
    free(flow->objects.items);
    free(flow->accesses.items);
    free(flow->passings.items);
}

node_id flow_add_node(struct flow *flow)
{
    if (!flow->nodes.count)
        flow->failed |= !LIST_ADD(flow->nodes, (struct node){0});
    if (!flow->failed)
        flow->failed = !LIST_ADD(flow->nodes, (struct node){0});
    return flow->failed ? 0 : flow->nodes.count - 1;
}

node_id flow_add_object(struct flow *flow, uint64_t size, bool is_local)
{
    node_id node = flow_add_node(flow);

    if (!node || !size || size > MAX_OBJECT_BYTES ||
        !LIST_ADD(flow->objects, (struct object){.size = (uint32_t)size, .is_local = is_local})) {
        flow->failed = true;
        return 0;
    }
    flow->nodes.items[node] =
        (struct node){.object = flow->objects.count, .is_object = true, .defined = true};
    return node;
}

void flow_add_access(struct flow *flow, struct access access)
{
    flow->failed |= !LIST_ADD(flow->accesses, access);
}

void flow_add_passing(struct flow *flow, node_id from, node_id to)
{
    flow->failed |= !LIST_ADD(flow->passings, (struct passing){from, to});
}

void flow_carry(struct flow *flow, node_id from, node_id to, enum carry carry, int32_t constant)
{
    if (!from || !to)
        return;

    struct node *nodes = flow->nodes.items;
    struct edge edge = {from, to, nodes[from].first_out, nodes[to].first_in, constant, carry};

    if (LIST_ADD(flow->edges, edge))
        nodes[from].first_out = nodes[to].first_in = flow->edges.count;
    else
        flow->failed = true;
}

void flow_define(struct flow *flow, node_id node)
{
    if (!node)
        return;
    flow->nodes.items[node].defined = true;
    flow->failed |= flow->nodes.items[node].is_object;
}

void flow_define_foreign(struct flow *flow, node_id node)
{
    if (node)
        flow->nodes.items[node].defined = flow->nodes.items[node].foreign = true;
}

void flow_escape(struct flow *flow, node_id node)
{
    if (node)
        flow->nodes.items[node].escapes = true;
}
