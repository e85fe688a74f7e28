#include "tap.h"

#include "context.h"
#include "gate.h"
#include "graph.h"
#include "handlers.h"
#include "module.h"

#include <stdatomic.h>

static _Atomic(const struct tool *) tool;
static _Thread_local unsigned open_callbacks;
static _Thread_local bool tool_holds_lock;
static _Thread_local uint32_t correlation;

struct tapped_call tap_call_begins(const char *symbol, const void *params, size_t params_size)
{
    static atomic_uint calls;
    struct tapped_call call = {.symbol = symbol, .params = params, .params_size = params_size};

    if (open_callbacks)
        stop("%s was called inside a CUPTI callback, which may hang", symbol);
    if (!tool)
        return call;
    call.correlation = correlation = ++calls;
    call.context = context_current();
    tool->call(&call, false);
    return call;
}

CUresult tap_call_ends(struct tapped_call *call, CUresult result)
{
    call->result = result;
    if (call->correlation)
        tool->call(call, true);
    return result;
}

uint32_t tap_correlation(void)
{
    return correlation;
}

void tap_module_loaded(CUmodule module)
{
    if (tool)
        tool->module_loaded(module->context, (uint32_t)module->object.id);
}

void tap_node(enum node_event event, CUgraphNode node, CUgraphNode original)
{
    if (!tool || node->graph->is_hidden)
        return;
    tool_holds_lock = true;
    tool->node(event, node, original);
    tool_holds_lock = false;
}

static uint32_t launch_correlation(CUgraph graph)
{
    return graph->parent ? launch_correlation(graph->parent->graph) : graph->launch_correlation;
}

void *tap_kernel_queued(const struct operation *operation, CUgraphNode node)
{
    const struct kernel_call *kernel = &operation->kernel;

    if (!tool || !object_survives(kernel->params.func, kernel->function_id))
        return NULL;
    return tool->kernel_queued(&(struct tapped_kernel){
        .name = kernel->params.func->counters->name,
        .params = &kernel->params,
        .device = operation->context->device,
        .stream_id = (uint32_t)kernel->stream_id,
        .correlation = node ? launch_correlation(node->graph) : correlation,
        .node_id = node ? node->tool_id : 0,
    });
}

void tap_kernel_runs(void *trace, bool has_ended)
{
    if (trace)
        tool->kernel_runs(trace, has_ended);
}

static bool attach(const struct tool *wanted)
{
    const struct tool *present = NULL;

    return atomic_compare_exchange_strong(&tool, &present, wanted) || present == wanted;
}

static void enter_callback(void)
{
    open_callbacks++;
}

static void leave_callback(void)
{
    open_callbacks--;
}

static uint64_t node_id(CUgraphNode node)
{
    if (!tool_holds_lock)
        pthread_mutex_lock(&api_lock);
    if (!object_is(node, OBJECT_NODE))
        stop("CUPTI was asked for the id of a node that does not exist");

    uint64_t id = node->tool_id;
    if (!tool_holds_lock)
        pthread_mutex_unlock(&api_lock);
    return id;
}

CUresult on_cuGetExportTable(const void **out, const CUuuid *id)
{
    static const struct tool_table table = {attach, enter_callback, leave_callback, node_id};

    if (!out || !id || memcmp(id, &TOOL_TABLE_ID, sizeof(*id)) != 0)
        stop("cuGetExportTable is not implemented for NVIDIA's own libraries");
    *out = &table;
    return CUDA_SUCCESS;
}
