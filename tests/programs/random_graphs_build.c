#include "random_graphs.h"

struct shape shape;
CUdeviceptr arena, ghost;
unsigned *host_words;

static uint64_t random_state;
static CUfunction stir;
static CUevent events[2];

unsigned draw(unsigned bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(random_state >> 33) % bound;
}

void make_resources(void)
{
    stir = find_kernel("_Z4stirPjPKjS1_jPKv");
    arena = new_floats(ARENA_BYTES / sizeof(float), 1);
    ghost = new_floats(COUNT, 0);
    CHECK(cuMemAllocHost((void **)&host_words, ARENA_BYTES));
    memset(host_words, 0, ARENA_BYTES);
    CHECK(cuEventCreate(&events[0], CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventCreate(&events[1], CU_EVENT_DISABLE_TIMING));
}

static void draw_edges(struct shape_node *node, unsigned density)
{
    for (unsigned i = 0; &shape.nodes[i] < node; i++) {
        const struct shape_node *source = &shape.nodes[i];
        bool kernels = source->kind == KIND_KERNEL && node->kind == KIND_KERNEL;
        unsigned way = kernels ? draw(8) : 2;

        if (source->holder != node->holder || draw(8) >= density)
            continue;
        *(way == 0   ? &node->after_start
          : way == 1 ? &node->after_trigger
                     : &node->after) |= 1U << i;
        if (way > 1)
            node->ended |= source->ended | 1U << i;
    }
}

/* Few kinds make for nodes that are each other's mirror images. */
static void draw_nodes(unsigned holder, unsigned kinds, unsigned depth)
{
    unsigned density = 1 + draw(7);

    for (unsigned n = 1 + draw(holder == TOP ? 9 : 3); n > 0 && shape.count < MAX_NODES; n--) {
        unsigned index = shape.count++;
        struct shape_node *node = &shape.nodes[index];
        enum kind kind = draw(2) ? KIND_KERNEL : draw(kinds);

        if ((kind == KIND_CHILD && depth == 2) || (kind == KIND_CONDITIONAL && depth > 0) ||
            (kind >= KIND_CHILD && shape.count == MAX_NODES))
            kind = KIND_KERNEL;
        *node = (struct shape_node){kind, holder, 0, 0, 0, depth ? shape.nodes[holder].ended : 0};
        draw_edges(node, density);
        if (kind == KIND_CHILD || kind == KIND_CONDITIONAL)
            draw_nodes(index, kind == KIND_CHILD ? kinds : KIND_CHILD, depth + 1);
    }
}

void make_shape(unsigned seed)
{
    static const unsigned kinds[] = {1, KIND_CHILD + 1, KIND_CONDITIONAL, KIND_CONDITIONAL + 1};

    random_state = seed;
    draw(1);
    shape = (struct shape){.allocates = draw(12) == 0};
    draw_nodes(TOP, kinds[draw(4)], 0);
}

CUgraphNodeType node_type(unsigned node)
{
    static const CUgraphNodeType types[] = {
        [KIND_KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,
        [KIND_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
        [KIND_MEMSET] = CU_GRAPH_NODE_TYPE_MEMSET,
        [KIND_EMPTY] = CU_GRAPH_NODE_TYPE_EMPTY,
        [KIND_CHILD] = CU_GRAPH_NODE_TYPE_GRAPH,
        [KIND_DOWNLOAD] = CU_GRAPH_NODE_TYPE_MEMCPY,
        [KIND_HOST] = CU_GRAPH_NODE_TYPE_HOST,
        [KIND_RECORD] = CU_GRAPH_NODE_TYPE_EVENT_RECORD,
        [KIND_WAIT] = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
        [KIND_WRITE_VALUE] = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
        [KIND_SIGNAL] = CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL,
        [KIND_AWAIT_SIGNAL] = CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT,
        [KIND_CONDITIONAL] = CU_GRAPH_NODE_TYPE_CONDITIONAL,
    };

    return types[shape.nodes[node].kind];
}

static size_t offset_of(enum bank bank, unsigned node)
{
    return ((size_t)bank * MAX_NODES + node) * BUFFER_BYTES;
}

static CUdeviceptr draw_source(unsigned node, enum bank bank)
{
    for (int tries = 0; bank == BANK_OWN && tries < 8; tries++) {
        unsigned source = draw(shape.count);

        if (shape.nodes[node].ended >> source & 1)
            return arena + offset_of(BANK_OWN, source);
    }
    return arena + offset_of(BANK_CONSTANT, draw(MAX_NODES));
}

static void count_call(void *counter)
{
    ++*(unsigned *)counter;
}

static void describe_kernel(struct node_params *params)
{
    void *arguments[] = {&params->pointers[0], &params->pointers[1], &params->pointers[2],
                         &params->salt, &params->pointers[3]};

    memcpy(params->arguments, arguments, sizeof arguments);
    params->general.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){
        stir, 1, 1, 1, WORDS, 1, 1, 0, params->arguments, NULL, NULL, NULL};
}

void describe_node(unsigned node, enum bank bank, struct node_params *params)
{
    CUgraphNodeParams *general = &params->general;
    enum kind kind = shape.nodes[node].kind;
    CUdeviceptr target = arena + offset_of(bank, node);
    void *on_host = (char *)host_words + offset_of(bank, node);

    memset(params, 0, sizeof *params);
    general->type = node_type(node);
    params->salt = draw(1000);
    params->pointers[0] = target;
    params->pointers[1] = draw_source(node, bank);
    params->pointers[2] = draw_source(node, bank);
    params->pointers[3] = ghost;
    if (kind == KIND_KERNEL) {
        describe_kernel(params);
    } else if (kind == KIND_COPY || kind == KIND_DOWNLOAD) {
        general->memcpy.copyCtx = context;
        general->memcpy.copyParams = (CUDA_MEMCPY3D){
            .srcMemoryType = CU_MEMORYTYPE_DEVICE,
            .srcDevice = params->pointers[1],
            .dstMemoryType = kind == KIND_COPY ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
            .dstDevice = target,
            .dstHost = on_host,
            .WidthInBytes = BUFFER_BYTES,
            .Height = 1,
            .Depth = 1,
        };
    } else if (kind == KIND_MEMSET) {
        general->memset =
            (CUDA_MEMSET_NODE_PARAMS_v2){target, 0, params->salt, 4, WORDS, 1, context};
    } else if (kind == KIND_CHILD) {
        general->graph.graph =
            build_graph(node, bank != BANK_OWN && draw(2), bank ? BANK_CHILD_SETTER : bank).graph;
    } else if (kind == KIND_HOST) {
        general->host = (CUDA_HOST_NODE_PARAMS_v2){count_call, on_host};
    } else if (kind == KIND_RECORD || kind == KIND_WAIT) {
        general->eventRecord.event = events[kind == KIND_WAIT];
    } else if (kind == KIND_WRITE_VALUE) {
        params->write.writeValue.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32;
        params->write.writeValue.address = target;
        params->write.writeValue.value = params->salt;
        general->memOp = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){context, 1, &params->write, 0};
    }
}

void release_params(struct node_params *params)
{
    if (params->general.type == CU_GRAPH_NODE_TYPE_GRAPH)
        CHECK(cuGraphDestroy(params->general.graph.graph));
}

CUresult set_by_type(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    /* The general form's structs begin with the fields of the typed ones. */
    const void *typed = &params->kernel;

    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cuGraphExecKernelNodeSetParams(exec, node, typed);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return cuGraphExecMemcpyNodeSetParams(exec, node, &params->memcpy.copyParams, context);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return cuGraphExecMemsetNodeSetParams(exec, node, typed, context);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return cuGraphExecChildGraphNodeSetParams(exec, node, params->graph.graph);
    case CU_GRAPH_NODE_TYPE_HOST:
        return cuGraphExecHostNodeSetParams(exec, node, typed);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return cuGraphExecEventRecordNodeSetEvent(exec, node, params->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return cuGraphExecEventWaitNodeSetEvent(exec, node, params->eventWait.event);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return cuGraphExecBatchMemOpNodeSetParams(exec, node, typed);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
        return cuGraphExecExternalSemaphoresSignalNodeSetParams(exec, node, typed);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return cuGraphExecExternalSemaphoresWaitNodeSetParams(exec, node, typed);
    default:
        return cuGraphExecNodeSetParams(exec, node, params);
    }
}

static void fill_graph(struct built *built, CUgraph graph, unsigned holder, bool shuffled,
                       enum bank bank);

static void add_conditional(struct built *built, CUgraph graph, unsigned node, enum bank bank)
{
    CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};

    params.conditional.type = CU_GRAPH_COND_TYPE_IF;
    params.conditional.size = 1;
    params.conditional.ctx = context;
    CHECK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, context, draw(4) != 0,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT));
    CHECK(cuGraphAddNode(&built->nodes[node], graph, NULL, NULL, 0, &params));
    fill_graph(built, params.conditional.phGraph_out[0], node, false, bank);
}

/* A child is filled in place, which gives its nodes' handles for setters. */
static void add_node(struct built *built, CUgraph graph, unsigned node, bool shuffled,
                     enum bank bank)
{
    struct node_params params;
    CUgraph child;

    if (shape.nodes[node].kind == KIND_CONDITIONAL) {
        add_conditional(built, graph, node, bank);
    } else if (shape.nodes[node].kind == KIND_CHILD) {
        CHECK(cuGraphCreate(&child, 0));
        CHECK(cuGraphAddChildGraphNode(&built->nodes[node], graph, NULL, 0, child));
        CHECK(cuGraphDestroy(child));
        CHECK(cuGraphChildGraphNodeGetGraph(built->nodes[node], &child));
        fill_graph(built, child, node, shuffled, bank);
    } else {
        describe_node(node, bank, &params);
        CHECK(cuGraphAddNode(&built->nodes[node], graph, NULL, NULL, 0, &params.general));
    }
}

static void add_edge(const struct built *built, CUgraph graph, unsigned from, unsigned to)
{
    const struct shape_node *node = &shape.nodes[to];
    CUgraphEdgeData data = {0};

    if (node->after_start >> from & 1)
        data.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
    else if (node->after_trigger >> from & 1)
        data = (CUgraphEdgeData){.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                 .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    else if (!(node->after >> from & 1))
        return;
    CHECK(cuGraphAddDependencies(graph, &built->nodes[from], &built->nodes[to], &data, 1));
}

static unsigned list_nodes(unsigned holder, bool shuffled, unsigned *order)
{
    unsigned count = 0;

    for (unsigned node = 0; node < shape.count; node++) {
        if (shape.nodes[node].holder != holder)
            continue;
        unsigned place = shuffled && draw(2) ? draw(count + 1) : count;

        order[count++] = order[place];
        order[place] = node;
    }
    return count;
}

/* An update pairs nodes by the order of their edges, so that is drawn apart from their own. */
static void fill_graph(struct built *built, CUgraph graph, unsigned holder, bool shuffled,
                       enum bank bank)
{
    unsigned order[MAX_NODES] = {0};
    unsigned count = list_nodes(holder, shuffled, order);

    for (unsigned i = 0; i < count; i++)
        add_node(built, graph, order[i], shuffled, bank);
    list_nodes(holder, shuffled, order);
    for (unsigned to = 0; to < count; to++)
        for (unsigned from = 0; from < count; from++)
            add_edge(built, graph, order[from], order[to]);
}

static void add_allocation(CUgraph graph)
{
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
        .bytesize = BYTES,
    };
    CUgraphNode allocation;
    CUgraphNode release;

    CHECK(cuGraphAddMemAllocNode(&allocation, graph, NULL, 0, &params));
    CHECK(cuGraphAddMemFreeNode(&release, graph, &allocation, 1, params.dptr));
}

struct built build_graph(unsigned holder, bool shuffled, enum bank bank)
{
    struct built built = {0};

    CHECK(cuGraphCreate(&built.graph, 0));
    fill_graph(&built, built.graph, holder, shuffled, bank);
    if (holder == TOP && shape.allocates)
        add_allocation(built.graph);
    return built;
}
