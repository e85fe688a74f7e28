/* shim/preload/guard.c: loads the core, and guards each call into it. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/message.h"
#include "shim/preload/preload.h"

_Atomic bool core_is_off;

static _Atomic(const struct core *) running_core;
static _Thread_local bool inside_core __attribute__((tls_model("initial-exec")));
static _Thread_local int programs_cancel_state __attribute__((tls_model("initial-exec")));
static _Atomic pid_t core_process;
static char own_path[PATH_MAX];
static struct process_start process_start;

/* LD_PRELOAD is often relative, and the program may change directory before it uses CUDA. */
__attribute__((constructor)) static void find_own_path(void)
{
    int saved_errno = errno;
    Dl_info self;

    if (!dladdr(own_path, &self) || !realpath(self.dli_fname, own_path))
        own_path[0] = '\0';
    errno = saved_errno;
}

static void copy_variable(char copy[PATH_MAX], const char *name)
{
    const char *value = getenv(name);

    snprintf(copy, PATH_MAX, "%s", value ? value : "");
}

__attribute__((constructor)) static void note_process_start(void)
{
    int saved_errno = errno;

    if (!getcwd(process_start.folder, sizeof process_start.folder))
        process_start.folder[0] = '\0';
    copy_variable(process_start.output, "PHASESHIM_OUTPUT");
    copy_variable(process_start.rules, "PHASESHIM_RULES");
    process_start.lacks_stderr = fcntl(STDERR_FILENO, F_GETFD) < 0;
    if (process_start.lacks_stderr)
        shim_mute();
    errno = saved_errno;
}

/* CUDA does not work in a child forked after its first use, and the report is the parent's. */
static void pass_through_in_child(void)
{
    running_core = NULL;
}

const char *preload_path(void)
{
    /* Another library's constructor may come before ours. */
    if (!own_path[0])
        find_own_path();
    return own_path[0] ? own_path : NULL;
}

static void start_core(void)
{
    char path[PATH_MAX + sizeof CORE_LIBRARY];
    const char *slash = preload_path() ? strrchr(own_path, '/') : NULL;

    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - own_path) : 0, own_path,
             CORE_LIBRARY);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    core_start *start = library ? (core_start *)real_dlsym(library, CORE_ENTRY) : NULL;

    if (!start) {
        shim_say("not recording: %s. Keep " CORE_LIBRARY " beside libphaseshim.so.", dlerror());
        return;
    }
    pthread_atfork(NULL, NULL, pass_through_in_child);
    running_core = start(PHASESHIM_VERSION, driver_symbol, &marks, &process_start);
    core_is_off = !running_core;
    if (running_core)
        cupti_slot_offer(running_core->tracing);
}

static void load_core(void)
{
    /* A child that was forked during the start gets here again, and would find it half done. */
    if (core_process)
        return;
    struct programs_errors errors = lookups_begin();

    core_process = getpid();
    start_core();
    lookups_end(errors);
}

bool core_is_entered(void)
{
    return inside_core;
}

bool core_is_of_this_process(void)
{
    return core_process == getpid();
}

const struct core *core_enter(bool load, int *saved_errno)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;

    if (inside_core)
        return NULL;
    *saved_errno = errno;
    inside_core = true;
    /* A thread that was cancelled in the core would leave its locks held. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &programs_cancel_state);
    if (load)
        pthread_once(&loaded, load_core);

    const struct core *core = running_core;
    if (!core)
        core_leave(*saved_errno);
    return core;
}

void core_leave(int saved_errno)
{
    int cancel_state = programs_cancel_state;

    inside_core = false;
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void core_heed_error(CUresult answer)
{
    int saved_errno;
    const struct core *core =
        answer == CUDA_ERROR_NOT_READY ? NULL : core_enter(false, &saved_errno);

    if (!core)
        return;
    core->on_error(answer);
    core_leave(saved_errno);
}
