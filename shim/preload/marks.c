/* shim/preload/marks.c: what a program can tell the shim at any time, before its first CUDA call
 * too: its ranges, and when to arm. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cupti/nvtx.h"
#include "shim/arming.h"
#include "shim/preload/preload.h"

static atomic_bool arming_requested;

static void request_arming(void)
{
    arming_requested = true;
}

static void arm_on_signal(int number)
{
    (void)number;
    request_arming();
}

static bool take_arming(void)
{
    return arming_requested && atomic_exchange(&arming_requested, false);
}

/* libc's own getenv could only be found with dlsym, which is not safe in an allocator that is
 * starting up. */
static char *find_variable(const char *name)
{
    size_t length = strlen(name);

    for (char **entry = environ; length && entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static bool is_off(void)
{
    const char *level = find_variable("PHASESHIM_LEVEL");

    return level && strcmp(level, "off") == 0;
}

/* In every process, so that the signal can be sent early, or to a whole group. */
__attribute__((constructor)) static void listen_for_signal(void)
{
    int number = arming_signal(find_variable("PHASESHIM_ARM"));

    if (number)
        sigaction(number, &(struct sigaction){.sa_handler = arm_on_signal, .sa_flags = SA_RESTART},
                  NULL);
}

static bool hears_signal(int number)
{
    struct sigaction action;

    return sigaction(number, NULL, &action) == 0 && action.sa_handler == arm_on_signal;
}

const struct marks marks = {
    ranges_enter_module, ranges_leave_module, request_arming,
    ranges_of_thread,    take_arming,         hears_signal,
};

EXPORTED marks_entry phaseshim_marks;

const struct marks *phaseshim_marks(const char *version)
{
    return strcmp(version, PHASESHIM_VERSION) == 0 && !is_off() ? &marks : NULL;
}

/* NVTX finds its tool through this variable alone. Answering for it, in place of setting it, leaves
 * the environment of the program and its children as it was. */
EXPORTED char *getenv(const char *name)
{
    char *value = find_variable(name);

    if (value || strcmp(name, NVTX_TOOL_VARIABLE) != 0 || is_off())
        return value;
    return (char *)preload_path();
}

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(unsigned id));

int InitializeInjectionNvtx2(const void *(*get_export_table)(unsigned id))
{
    return nvtx_attach(get_export_table);
}
