#include "cupti/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cupti/ranges.h"
#include "cupti/utf8.h"

struct name {
    char text[512];
};

static const char *narrow(const wchar_t *wide, struct name *name)
{
    char *end = name->text;

    for (; wide && *wide && end + UTF8_LONGEST < name->text + sizeof name->text; wide++)
        end = utf8_put(end, (uint32_t)*wide);
    *end = '\0';
    return name->text;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static pthread_mutex_t texts_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_texts(void)
{
    pthread_mutex_lock(&texts_lock);
}

static void unlock_texts(void)
{
    pthread_mutex_unlock(&texts_lock);
}

/* The handle of a domain or of a registered string is its text, which is kept for good. */
static void *intern(const char *text)
{
    static void *texts;
    char *copy = strdup(text ? text : "");

    lock_texts();
    char **found = copy ? tsearch(copy, &texts, compare_texts) : NULL;
    char *kept = found ? *found : NULL;

    unlock_texts();
    if (kept != copy)
        free(copy);
    return kept;
}

static const char *message_of(const nvtxEventAttributes_t *event, struct name *name)
{
    if (!event || event->size < offsetof(nvtxEventAttributes_t, message) + sizeof event->message)
        return NULL;
    if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        return narrow(event->message.unicode, name);
    if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        return (const char *)event->message.registered;
    return event->messageType == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL;
}

/* A push and a pop answer as they do with no tool attached. */
static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    ranges_push(domain, message_of(event, &(struct name){""}));
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    ranges_pop(domain);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in_domain(NULL, event);
}

static int push_text(const char *text)
{
    ranges_push(NULL, text);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push_wide(const wchar_t *text)
{
    return push_text(narrow(text, &(struct name){""}));
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return ranges_start(message_of(event, &(struct name){""}));
}

static nvtxRangeId_t start_wide(const wchar_t *text)
{
    return ranges_start(narrow(text, &(struct name){""}));
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    (void)domain;
    return start_event(event);
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    ranges_end(id);
}

static void *intern_wide(const wchar_t *text)
{
    return intern(narrow(text, &(struct name){""}));
}

static void *register_text(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return intern(text);
}

static void *register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    (void)domain;
    return intern_wide(text);
}

static void keep_lock_across_forks(void)
{
    pthread_atfork(lock_texts, unlock_texts, unlock_texts);
}

int nvtx_attach(const void *(*get_export_table)(unsigned id))
{
    static const struct {
        NvtxCallbackModule module;
        unsigned id;
        void *function;
    } callbacks[] = {
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, start_event},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartA, ranges_start},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartW, start_wide},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, ranges_end},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, push_event},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push_text},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, push_wide},
        {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeStartEx, start_in_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeEnd, end_in_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, push_in_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, pop_in_domain},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, register_text},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringW, register_wide},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, intern},
        {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateW, intern_wide},
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const NvtxExportTableCallbacks *exported = get_export_table(NVTX_ETID_CALLBACKS);

    pthread_once(&once, keep_lock_across_forks);
    for (size_t i = 0; exported && i < sizeof callbacks / sizeof *callbacks; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;

        if (exported->GetModuleFunctionTable(callbacks[i].module, &table, &size) &&
            callbacks[i].id < size && table[callbacks[i].id])
            *table[callbacks[i].id] = (NvtxFunctionPointer)callbacks[i].function;
    }
    /* Anything else would have NVTX close the library. */
    return 1;
}
