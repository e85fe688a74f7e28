#include "shim/tracing/tracing.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "shim/message.h"
#include "shim/recorder.h"
#include "shim/settings.h"
#include "shim/tracing/bypass.h"
#include "shim/tracing/late.h"
#include "shim/tracing/own_calls.h"

#define OWN_KERNEL_PREFIX "phaseshim_"
#define WITHOUT_CUPTI "going on without CUPTI"

enum { FLUSH_INTERVAL_NS = 100 * 1000 * 1000 };

static pthread_mutex_t slot_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool attached;
static pid_t attached_process;
static bool (*in_hook)(void);

static _Thread_local uint32_t last_correlation;
static _Thread_local bool in_callback;

/* A forked child's calls all pass the hooks by, and the recording is its parent's. */
static bool is_bypass(void)
{
    return !own_call_is_open() && !in_hook() && getpid() == attached_process;
}

static void call_begins(const struct traced_call *call)
{
    if (!own_call_is_open() && call->kind != TRACED_STREAM_CHANGE)
        last_correlation = call->correlation;
    if (!is_bypass())
        return;
    in_callback = true;
    bypass_begins(call);
    in_callback = false;
}

static void call_ends(const struct traced_call *call)
{
    if (is_bypass())
        bypass_ends(call);
}

static void module_loaded(uint32_t id, uint64_t bytes)
{
    cJSON *record = report_record("module");

    json_put(record, "id", json_count(id));
    json_put(record, "bytes", json_count(bytes));
    recorder_note(record);
}

static void kernel_ran(const struct kernel_time *time)
{
    cJSON *record = report_record("time");

    json_put(record, "correlation", json_count(time->correlation));
    if (strncmp(time->symbol, OWN_KERNEL_PREFIX, strlen(OWN_KERNEL_PREFIX)) == 0)
        json_put(record, "own", cJSON_CreateTrue());
    else if (time->node)
        json_put(record, "node_id", json_hex(time->node));
    json_put(record, "start", json_count(time->start));
    json_put(record, "end", json_count(time->end));
    recorder_note(record);
}

static void times_lost(uint64_t count)
{
    cJSON *record = report_record("times_lost");

    json_put(record, "count", json_count(count));
    recorder_note(record);
}

static void note_state(const char *state, struct cupti_status status)
{
    cJSON *record = report_record("cupti");

    json_put(record, "state", json_text(state));
    if (status.version)
        json_put(record, "version", json_count(status.version));
    if (status.error)
        json_put(record, "error", json_text(status.error));
    recorder_note(record);
}

/* Or a program that is killed while idle would lose its last buffer. */
static void *flush_periodically(void *unused)
{
    while (attached && recorder_is_running()) {
        nanosleep(&(struct timespec){.tv_nsec = FLUSH_INTERVAL_NS}, NULL);
        pthread_mutex_lock(&slot_lock);
        cupti_flush(false);
        pthread_mutex_unlock(&slot_lock);
    }
    return unused;
}

static void flush_at_exit(void)
{
    /* A signal handler may call exit from inside a hook. */
    if (getpid() != attached_process || in_hook() || recorder_is_locked_here())
        return;
    pthread_mutex_lock(&slot_lock);
    cupti_flush(true);
    pthread_mutex_unlock(&slot_lock);
}

static void start_flushing(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t previous;

    /* Registered after CUPTI's own exit handlers and the report's, so it runs before them. */
    atexit(flush_at_exit);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&thread, NULL, flush_periodically, NULL) == 0) {
        pthread_setname_np(thread, "phaseshim-cupti");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void note_yield(void)
{
    note_state("yielded", (struct cupti_status){0});
    if (settings.cupti == CUPTI_MODE_TIMING)
        shim_say("the program uses CUPTI itself, so kernels are not timed from here on");
}

static void attach(void)
{
    static const struct cupti_listener listener = {call_begins, call_ends, module_loaded,
                                                   kernel_ran, times_lost};
    static const char *const states[] = {"attached", "absent", "taken", "refused"};
    bool timing = settings.cupti == CUPTI_MODE_TIMING;
    struct cupti_status status = cupti_attach(&listener, timing);

    attached = status.outcome == CUPTI_IS_ATTACHED;
    note_state(states[status.outcome], status);
    if (attached && timing)
        start_flushing();
    else if (status.outcome == CUPTI_IS_TAKEN)
        shim_say(WITHOUT_CUPTI ", which another tool holds");
    else if (status.outcome == CUPTI_HAS_REFUSED)
        shim_say(WITHOUT_CUPTI ", which answers %s; PHASESHIM_CUPTI=off skips it", status.error);
    else if (timing)
        shim_say("kernels are not timed: put a libcupti for this driver on LD_LIBRARY_PATH");
}

static void offer_slot(bool (*hook_test)(void), bool claimed)
{
    in_hook = hook_test;
    attached_process = getpid();
    if (settings.cupti == CUPTI_MODE_OFF)
        note_state("off", (struct cupti_status){0});
    else if (claimed)
        note_yield();
    else
        attach();
}

static void yield_slot(void)
{
    if (!atomic_exchange(&attached, false))
        return;
    pthread_mutex_lock(&slot_lock);
    cupti_detach();
    pthread_mutex_unlock(&slot_lock);
    note_yield();
}

static void heed_fatal_error(void)
{
    const char *error = cupti_fatal_error();

    if (!error || !atomic_exchange(&attached, false))
        return;
    note_state("refused", (struct cupti_status){.error = error});
    shim_say(WITHOUT_CUPTI ", which has shut itself down with %s", error);
}

static void catch_up(void)
{
    heed_fatal_error();
    /* With no more callbacks, nothing would say that one of their streams has ended. */
    if (!attached)
        late_forgo_probes(NULL);
    late_catch_up();
    /* A CUPTI that is older than the driver has no callback for the newer calls. */
    last_correlation = 0;
}

const struct tracing_link tracing_link = {offer_slot, yield_slot, catch_up};

void tracing_start(int driver_version)
{
    if (settings.cupti != CUPTI_MODE_OFF)
        cupti_open(driver_version);
}

uint32_t tracing_correlation(void)
{
    return attached ? last_correlation : 0;
}

uint64_t tracing_node_id(CUgraphNode node)
{
    return cupti_node_id(node);
}

bool tracing_times_kernels(void)
{
    return attached && settings.cupti == CUPTI_MODE_TIMING;
}

bool tracing_in_callback(void)
{
    return in_callback;
}
