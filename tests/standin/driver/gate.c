#include "gate.h"

#include "capture.h"
#include "context.h"
#include "counters.h"
#include "device.h"
#include "handlers.h"
#include "scheduler.h"
#include "settings.h"
#include "support.h"

#include <stdatomic.h>

enum life { UNINITIALISED, RUNNING, SHUTTING_DOWN, FORKED_CHILD };
enum { EXIT_PATIENCE_MS = 10000 };

pthread_mutex_t api_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic enum life life;
static CUresult first_fault;
static _Thread_local const struct entry *current_entry;
static _Thread_local bool thread_is_forbidden;

static CUresult injected_failure(const struct entry *entry)
{
    static atomic_uint_fast64_t matches;
    const struct settings *given = settings();

    if (!given->failing_call || (strcmp(given->failing_call, entry->name) != 0 &&
                                 strcmp(given->failing_call, entry->symbol) != 0))
        return CUDA_SUCCESS;
    if (given->failing_nth && ++matches != given->failing_nth)
        return CUDA_SUCCESS;
    return given->failing_result;
}

static CUresult check_state(unsigned needs)
{
    CUcontext context;

    if ((needs & NEEDS_CONTEXT) == NEEDS_CONTEXT)
        TRY(context_resolve(NULL, &context));
    if ((needs & NEEDS_HEALTH) == NEEDS_HEALTH)
        TRY(first_fault);
    return needs & UNSAFE ? capture_permit_unsafe_call() : CUDA_SUCCESS;
}

CUresult gate_enter(const struct entry *entry, unsigned needs)
{
    if (entry->first_version > settings()->driver_version)
        stop("%s does not exist in driver %d", entry->symbol, settings()->driver_version);
    current_entry = entry;
    TRY(injected_failure(entry));
    if (needs == NEEDS_NOTHING)
        return CUDA_SUCCESS;

    /* Before locking: a forked child may have inherited the lock held. */
    if (life != RUNNING)
        return life == SHUTTING_DOWN ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_INITIALIZED;
    if (thread_is_forbidden)
        return CUDA_ERROR_NOT_PERMITTED;

    pthread_mutex_lock(&api_lock);
    CUresult result = check_state(needs);
    if (result != CUDA_SUCCESS)
        pthread_mutex_unlock(&api_lock);
    return result;
}

CUresult gate_leave(unsigned needs, CUresult result)
{
    if (needs != NEEDS_NOTHING)
        pthread_mutex_unlock(&api_lock);
    return result;
}

const struct entry *gate_current_entry(void)
{
    return current_entry;
}

void unimplemented(const char *what)
{
    stop("%s: %s is not implemented", current_entry->symbol, what);
}

void gate_forbid_this_thread(void)
{
    thread_is_forbidden = true;
}

bool gate_is_shutting_down(void)
{
    return life == SHUTTING_DOWN;
}

CUresult sticky_error(void)
{
    return first_fault;
}

void sticky_error_raise(CUresult error)
{
    if (first_fault == CUDA_SUCCESS)
        first_fault = error;
}

static void enter_forked_child(void)
{
    life = FORKED_CHILD;
}

/* Calls fail from here on, but the device works until the process is gone, as a real one does. */
static void begin_shutdown(void)
{
    if (life != RUNNING)
        return;
    pthread_mutex_lock(&api_lock);
    life = SHUTTING_DOWN;
    scheduler_stop_delaying();
    pthread_mutex_unlock(&api_lock);
}

__attribute__((destructor)) static void write_counters(void)
{
    if (life == UNINITIALISED || life == FORKED_CHILD || !settings()->counters_path)
        return;
    begin_shutdown();
    pthread_mutex_lock(&api_lock);
    scheduler_await_idle(EXIT_PATIENCE_MS);
    counters_write(settings()->counters_path);
    pthread_mutex_unlock(&api_lock);
}

static void initialise(void)
{
    if (!devices_discover())
        return;
    if (pthread_atfork(NULL, NULL, enter_forked_child) != 0 || atexit(begin_shutdown) != 0)
        stop("cannot register the fork and exit handlers");
    life = RUNNING;
}

CUresult on_cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, initialise);
    if (life == UNINITIALISED)
        return CUDA_ERROR_NO_DEVICE;
    if (life == FORKED_CHILD)
        return CUDA_ERROR_NOT_INITIALIZED;
    return life == SHUTTING_DOWN ? CUDA_ERROR_DEINITIALIZED : CUDA_SUCCESS;
}

CUresult on_cuDriverGetVersion(int *version)
{
    if (!version)
        return CUDA_ERROR_INVALID_VALUE;
    *version = settings()->driver_version;
    return CUDA_SUCCESS;
}
