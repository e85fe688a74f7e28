/* tests/standin/cupti/callbacks.c: the one subscriber, and its callbacks. Takes no lock on a
 * driver call's way, which a forked child could inherit held. */
#include "library.h"

#include <cupti_driver_cbid.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_IDS = 1024, POISON = 0xdb };

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *userdata;
    atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_IDS];
};

static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
#define NAME(export) [CUPTI_DRIVER_TRACE_CBID_##export] = #export,
#include "callback_names.def"
};

/* A subscriber is never freed, since a callback may be on its way. */
static _Atomic(CUpti_SubscriberHandle) current;
static struct hsearch_data ids;

static void index_names(void)
{
    ENTRY *added;

    if (!hcreate_r((size_t)2 * CUPTI_DRIVER_TRACE_CBID_SIZE, &ids))
        stop("out of memory");
    for (uintptr_t id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        if (names[id])
            hsearch_r((ENTRY){(char *)names[id], (void *)id}, ENTER, &added, &ids);
}

static CUpti_SubscriberHandle listener_of(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    CUpti_SubscriberHandle subscriber = current;

    return subscriber && subscriber->enabled[domain][id] ? subscriber : NULL;
}

static void *lend(const void *data, size_t size)
{
    return memcpy(allocate(size), data, size);
}

/* Through a volatile pointer, or the stores before the free would be left out. */
static void take_back(const void *lent, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile unsigned char *)lent)[i] = POISON;
    free((void *)lent);
}

static void call_back(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                      CUpti_CallbackId id, const void *data, size_t size)
{
    void *lent = lend(data, size);

    driver->enter_callback();
    subscriber->callback(subscriber->userdata, domain, id, lent);
    driver->leave_callback();
    take_back(lent, size);
}

static void fail_fatally(void)
{
    const CUpti_StateData data = {.notification.result = CUPTI_ERROR_OUT_OF_MEMORY};
    CUpti_SubscriberHandle subscriber =
        listener_of(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);

    if (subscriber)
        call_back(subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data,
                  sizeof(data));
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cuptiFinalize();
    has_failed = true;
}

void on_call(struct tapped_call *call, bool has_returned)
{
    ENTRY *found = NULL;

    if (!current || !hsearch_r((ENTRY){(char *)call->symbol, NULL}, FIND, &found, &ids))
        return;

    CUpti_CallbackId id = (CUpti_CallbackId)(uintptr_t)found->data;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch && has_returned && setting_is("fatal"))
        fail_fatally();

    CUpti_SubscriberHandle subscriber = listener_of(CUPTI_CB_DOMAIN_DRIVER_API, id);
    if (!subscriber)
        return;

    CUpti_CallbackData data = {
        .callbackSite = has_returned ? CUPTI_API_EXIT : CUPTI_API_ENTER,
        .functionName = names[id],
        .functionParams = lend(call->params, call->params_size),
        .functionReturnValue = has_returned ? &call->result : NULL,
        .context = call->context,
        .correlationData = &call->tool_data,
        .correlationId = call->correlation,
    };
    call_back(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id, &data, sizeof(data));
    take_back(data.functionParams, call->params_size);
}

static void tell_of_resource(CUpti_CallbackId id, CUcontext context, const void *descriptor,
                             size_t size)
{
    CUpti_SubscriberHandle subscriber = listener_of(CUPTI_CB_DOMAIN_RESOURCE, id);

    if (!subscriber)
        return;

    CUpti_ResourceData data = {.context = context, .resourceDescriptor = lend(descriptor, size)};
    call_back(subscriber, CUPTI_CB_DOMAIN_RESOURCE, id, &data, sizeof(data));
    take_back(data.resourceDescriptor, size);
}

void on_module_loaded(CUcontext context, uint32_t id)
{
    const CUpti_ModuleResourceData module = {.moduleId = id};

    tell_of_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, &module, sizeof(module));
}

void on_node(enum node_event event, CUgraphNode node, CUgraphNode original)
{
    static const CUpti_CallbackId id_of[] = {
        [NODE_CREATED] = CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        [NODE_CLONED] = CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        [NODE_ENDING] = CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    };
    const CUpti_GraphData graph = {.node = node, .originalNode = original};

    tell_of_resource(id_of[event], NULL, &graph, sizeof(graph));
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    CUpti_SubscriberHandle none = NULL;
    CUptiResult result = subscriber ? attach_to_driver() : CUPTI_ERROR_INVALID_PARAMETER;

    if (result != CUPTI_SUCCESS)
        return result;
    pthread_once(&indexed, index_names);

    CUpti_SubscriberHandle added = allocate(sizeof(*added));
    added->callback = callback;
    added->userdata = userdata;
    if (!atomic_compare_exchange_strong(&current, &none, added)) {
        free(added);
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    *subscriber = added;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    return subscriber && atomic_compare_exchange_strong(&current, &subscriber, NULL)
               ? CUPTI_SUCCESS
               : CUPTI_ERROR_INVALID_PARAMETER;
}

void callbacks_reset(void)
{
    current = NULL;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    CUpti_CallbackId end = domain == CUPTI_CB_DOMAIN_DRIVER_API ? CUPTI_DRIVER_TRACE_CBID_SIZE
                           : domain == CUPTI_CB_DOMAIN_RESOURCE ? CUPTI_CBID_RESOURCE_SIZE
                                                                : MAX_IDS;

    if (!subscriber || subscriber != current || !domain || domain >= CUPTI_CB_DOMAIN_SIZE ||
        !cbid || cbid >= end)
        return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber->enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    CUpti_CallbackId id = 1;

    while (cuptiEnableCallback(enable, subscriber, domain, id) == CUPTI_SUCCESS)
        id++;
    return id > 1 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    if (!name || domain != CUPTI_CB_DOMAIN_DRIVER_API || cbid >= CUPTI_DRIVER_TRACE_CBID_SIZE ||
        !names[cbid])
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = names[cbid];
    return CUPTI_SUCCESS;
}
