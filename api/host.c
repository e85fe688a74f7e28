#include "api/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "api/error.h"

enum { POLL_INTERVAL_NS = 10 * 1000 * 1000 };

struct host host;

static void *driver_library;
static const char *start_problem;
static pid_t owner;

bool host_is_forked_child(void)
{
    return getpid() != owner;
}

static void *find_in_driver(const char *name)
{
    return dlsym(driver_library, name);
}

static void note_nothing(const struct machine *machine)
{
    (void)machine;
}

static void follow_nothing(const struct machine *machine, void *stream)
{
    (void)machine;
    (void)stream;
}

static struct moment no_moment(void)
{
    return (struct moment){0};
}

static void *watch_logs(void *unused)
{
    for (;;) {
        monitor_poll(NULL);
        nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL_NS}, NULL);
    }
    return unused;
}

static void poll_at_exit(void)
{
    if (!host_is_forked_child())
        monitor_poll(NULL);
}

static bool start_own_monitor(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t previous;

    /* The program's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(&thread, NULL, watch_logs, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started) {
        pthread_setname_np(thread, "phaseshim");
        pthread_detach(thread);
    }
    return started && atexit(poll_at_exit) == 0;
}

static void start(void)
{
    static const struct shim_link own = {find_in_driver, monitor_add,  monitor_remove,
                                         monitor_poll,   note_nothing, follow_nothing,
                                         no_moment};

    owner = getpid();
    driver_library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver_library) {
        start_problem = "there is no CUDA driver (libcuda.so.1)";
        return;
    }
    link_entry *find_shim = (link_entry *)dlsym(RTLD_DEFAULT, LINK_ENTRY);
    const struct shim_link *shim = find_shim ? find_shim(PHASESHIM_VERSION) : NULL;

    host.link = shim ? *shim : own;
#define BIND_CALL(name)                                                                            \
    host.name = host.link.find(#name);                                                             \
    start_problem = host.name ? start_problem : "the CUDA driver is too old: it has no " #name;
    API_DRIVER_CALLS(BIND_CALL)
#undef BIND_CALL
    if (!start_problem && !shim && !start_own_monitor())
        start_problem = "cannot start a thread; raise the limit on processes";
}

int host_start(void)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;

    pthread_once(&started, start);
    /* Triton judges its own look-ups by dlerror. */
    dlerror();
    if (start_problem)
        return api_fail("%s", start_problem);
    if (host_is_forked_child())
        return api_fail("CUDA does not work in a child that was forked after its first use");
    return host_check(host.cuInit(0), "start CUDA");
}

int host_check(CUresult result, const char *action)
{
    const char *name = NULL;

    if (result == CUDA_SUCCESS)
        return 0;
    host.cuGetErrorName(result, &name);
    return api_fail("cannot %s: %s", action, name ? name : "an unknown CUDA error");
}
