/* shim/preload/cupti_slot.c: CUPTI takes one client. This notices when the program wants to be it,
 * and has the core step aside first. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "shim/preload/preload.h"

/* What a client calls first. Each takes up to four words, and returns a CUptiResult. */
#define CLAIMING_CALLS(X)                                                                          \
    X(cuptiSubscribe)                                                                              \
    X(cuptiSubscribe_v2)                                                                           \
    X(cuptiActivityDisable)                                                                        \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityEnableAndDump)                                                                  \
    X(cuptiActivityEnableContext)                                                                  \
    X(cuptiActivityEnableHWTrace)                                                                  \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivitySetAttribute)                                                                   \
    X(cuptiFinalize)                                                                               \
    X(cuptiProfilerInitialize)

enum { CUPTI_NOT_SUPPORTED = 27 };

typedef int cupti_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool claimed;
static const struct tracing_link *holder;

static void forget_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    holder = NULL;
}

void cupti_slot_offer(const struct tracing_link *tracing)
{
    pthread_atfork(NULL, NULL, forget_in_child);
    pthread_mutex_lock(&lock);
    tracing->offer_slot(core_is_entered, claimed);
    holder = tracing;
    pthread_mutex_unlock(&lock);
}

/* The core's own look-ups claim nothing. */
static void claim(void)
{
    int saved_errno = errno;

    if (core_is_entered())
        return;
    pthread_mutex_lock(&lock);
    claimed = true;
    if (holder)
        holder->yield_slot();
    holder = NULL;
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

void cupti_slot_heed_lookup(const char *name)
{
#define NAME(call) #call,
    static const char *const names[] = {CLAIMING_CALLS(NAME)};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            claim();
}

/* NVIDIA names the symbols' version after the library. RTLD_NEXT misses one opened RTLD_LOCAL. */
static cupti_call *find_original(const char *name, const char *soname)
{
    struct programs_errors errors = lookups_begin();
    void *original = dlvsym(RTLD_NEXT, name, soname);
    void *library = original ? NULL : dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);

    if (library)
        original = real_dlsym(library, name);
    lookups_end(errors);
    return original;
}

/* Each is exported under CUPTI's own versions, and never as the default one. So only code that was
 * linked with libcupti binds to it: dlsym and weak references find nothing. */
#define EXPORT_AS(name, major)                                                                     \
    EXPORTED cupti_call versioned_##name##_##major;                                                \
    __asm__(".symver versioned_" #name "_" #major ", " #name "@libcupti.so." #major);              \
    int versioned_##name##_##major(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)             \
    {                                                                                              \
        cupti_call *original = find_original(#name, "libcupti.so." #major);                        \
                                                                                                   \
        claim();                                                                                   \
        return original ? original(a, b, c, d) : CUPTI_NOT_SUPPORTED;                              \
    }
#define EXPORT_CALL(name) EXPORT_AS(name, 12) EXPORT_AS(name, 13)
CLAIMING_CALLS(EXPORT_CALL)
