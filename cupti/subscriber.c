/* cupti/subscriber.c: holds the process's one subscriber slot, and sorts its callbacks. */
#include <stdatomic.h>

#include "cupti/activity.h"
#include "cupti/calls.h"
#include "cupti/lineage.h"

static const struct cupti_listener *listener;
static CUpti_SubscriberHandle subscriber;
static atomic_bool attached;
static _Atomic(const char *) fatal_error;

static _Thread_local unsigned open_calls;
static _Thread_local bool call_made_node;

/* A call that the driver makes for itself, inside another, is no event. */
static void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    bool begins = data->callbackSite == CUPTI_API_ENTER;

    if (begins ? open_calls++ > 0 : open_calls == 0 || --open_calls > 0)
        return;
    struct traced_call call = calls_describe(id, data);

    if (begins) {
        call_made_node = false;
        listener->call_begins(&call);
        return;
    }
    call.succeeded = *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS;
    call.captured = call_made_node;
    listener->call_ends(&call);
}

static uint64_t ask_node_id(CUgraphNode node)
{
    uint64_t id = 0;

    return node && attached && libcupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    const CUpti_GraphData *graph = data->resourceDescriptor;

    switch (id) {
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
        listener->module_loaded(module->moduleId, module->cubinSize);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
        call_made_node = true;
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
        lineage_note_clone(ask_node_id(graph->node), ask_node_id(graph->originalNode));
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
        lineage_note_end(ask_node_id(graph->node));
        break;
    default:
        break;
    }
}

static const char *error_name(CUptiResult result)
{
    const char *name = NULL;

    return libcupti.cuptiGetResultString(result, &name) == CUPTI_SUCCESS && name
               ? name
               : "an unknown CUPTI error";
}

/* CUPTI then finalises itself, and a further call to it would start it again. */
static void on_fatal_error(const CUpti_StateData *data)
{
    if (!atomic_exchange(&attached, false))
        return;
    activity_abandon();
    fatal_error = error_name(data->notification.result);
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        on_fatal_error(data);
}

static CUptiResult enable_resource(CUptiResult so_far, CUpti_CallbackId id)
{
    return so_far ? so_far
                  : libcupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
}

static CUptiResult enable(bool timing)
{
    CUptiResult result = enable_resource(CUPTI_SUCCESS, CUPTI_CBID_RESOURCE_MODULE_LOADED);

    result = enable_resource(result, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    /* Only an activity record names a clone. */
    if (timing) {
        result = enable_resource(result, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
        result = enable_resource(result, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING);
    }
    if (result == CUPTI_SUCCESS)
        result = calls_enable(subscriber);
    /* The oldest versions refuse this one. */
    libcupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE,
                                 CUPTI_CBID_STATE_FATAL_ERROR);
    return result == CUPTI_SUCCESS && timing ? activity_start(listener) : result;
}

struct cupti_status cupti_attach(const struct cupti_listener *new_listener, bool timing)
{
    struct cupti_status status = {CUPTI_IS_ABSENT, 0, NULL};

    if (!libcupti.is_open)
        return status;
    libcupti.cuptiGetVersion(&status.version);
    listener = new_listener;
    CUptiResult result = libcupti.cuptiSubscribe(&subscriber, on_callback, NULL);

    attached = result == CUPTI_SUCCESS;
    if (attached)
        result = enable(timing);
    if (result == CUPTI_SUCCESS) {
        status.outcome = CUPTI_IS_ATTACHED;
        return status;
    }
    cupti_detach();
    status.outcome = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ? CUPTI_IS_TAKEN
                                                                              : CUPTI_HAS_REFUSED;
    status.error = error_name(result);
    return status;
}

/* cuptiFinalize would wait for every context, and drop the state of the program's own client. */
void cupti_detach(void)
{
    if (!atomic_exchange(&attached, false))
        return;
    activity_stop();
    libcupti.cuptiUnsubscribe(subscriber);
}

const char *cupti_fatal_error(void)
{
    return fatal_error;
}

uint64_t cupti_node_id(CUgraphNode node)
{
    uint64_t id = ask_node_id(node);

    lineage_begin_at(id);
    return id;
}
