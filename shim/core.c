/* shim/core.c: starts the recording at the first CUDA call, and ends it at exit. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "shim/checkers.h"
#include "shim/driver.h"
#include "shim/handlers/handlers.h"
#include "shim/libraries/borrow.h"
#include "shim/message.h"
#include "shim/probe_image.h"
#include "shim/provenance.h"
#include "shim/recorder.h"
#include "shim/report_files.h"
#include "shim/rules/asserts.h"
#include "shim/settings.h"
#include "shim/tracing/own_calls.h"
#include "shim/tracing/tracing.h"

enum { PROBLEM_SIZE = 600 };

EXPORTED core_start phaseshim_core_start;

static struct core core = {
#define HANDLER(handler, params) .on_##handler = on_##handler,
#include "shim/hooks.def"
    .tracing = &tracing_link,
    .on_exec = recorder_settle,
    .on_error = recorder_save_after_fault,
    .on_torch_block = on_torch_block,
    .on_torch_tensor = on_torch_tensor,
};

static pid_t recording_process;

static void finish(void)
{
    /* A signal handler may call exit from inside a hook. The report then stays as it is. */
    if (getpid() != recording_process || recorder_is_locked_here())
        return;
    recorder_finish();
}

static uint64_t new_run_id(void)
{
    uint64_t id;

    if (getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id)
        return id;
    return (uint64_t)time(NULL) << 24 ^ (uint64_t)getpid();
}

/* The preload opens the core by its absolute path. */
static const char *own_folder(void)
{
    static char folder[PATH_MAX];
    Dl_info self;
    const char *slash = dladdr(folder, &self) ? strrchr(self.dli_fname, '/') : NULL;

    if (!slash)
        return ".";
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - self.dli_fname), self.dli_fname);
    return folder;
}

/* A path that the program has set itself is of the folder where it now is. */
static bool is_unchanged(const char *variable, const char *first_value)
{
    const char *value = getenv(variable);

    return strcmp(value ? value : "", first_value) == 0;
}

/* The user wrote a relative path in the folder where the program started. */
static const char *as_at_start(const char *path, const char *folder, bool is_pattern)
{
    char current[PATH_MAX];

    if (!path || *path == '/' || !*folder ||
        (getcwd(current, sizeof current) && strcmp(current, folder) == 0))
        return path;
    char *whole = malloc(2 * strlen(folder) + 1 + strlen(path) + 1);
    char *end = whole;

    if (!whole)
        return path;
    for (; *folder; *end++ = *folder++)
        if (is_pattern && *folder == '%')
            *end++ = '%';
    stpcpy(stpcpy(end, "/"), path);
    return whole;
}

static struct report_writer *open_report(int driver_version, char *problem)
{
    struct report_writer *writer = NULL;
    struct report_files files = {.run_id = new_run_id()};

    process_family(files.family);
    char *opening = report_opening(files.run_id, provenance_run(files.family, driver_version));

    files.opening = opening;
    if (!report_files_claim(settings.output, &files, problem, PROBLEM_SIZE)) {
        free(opening);
        return NULL;
    }
    /* Or the user may take the file that is there for this process's. */
    if (files.renamed)
        shim_say("another process has the report's path, so this one writes %s", files.path);
    int error = report_writer_open(files.report_fd, files.values_fd, files.run_id, opening,
                                   settings.disk_bytes, &writer);

    free(opening);
    if (error)
        snprintf(problem, PROBLEM_SIZE,
                 "cannot write %.300s: %s; free space or set PHASESHIM_OUTPUT", files.path,
                 strerror(-error));
    return writer;
}

static bool bind_driver(void *(*find)(const char *), int *version, char *problem)
{
    const char *missing = driver_bind(find);

    if (driver.cuDriverGetVersion)
        driver.cuDriverGetVersion(version);
    if (*version < OLDEST_DRIVER)
        snprintf(problem, PROBLEM_SIZE, "the driver is for CUDA %d.%d; use one for 12.4 or later",
                 *version / 1000, *version % 1000 / 10);
    else if (missing)
        snprintf(problem, PROBLEM_SIZE, "the driver has no %s; use NVIDIA's libcuda.so.1", missing);
    return *version >= OLDEST_DRIVER && !missing;
}

/* An earlier run's report must not be taken for this one's, so a refusal is written down too. */
static void refuse(struct report_writer *writer, const char *problem)
{
    shim_say("not recording: %s. The program runs on.", problem);
    if (!writer)
        return;
    report_writer_append(writer, json_print(gap_record(problem)));
    report_writer_flush(writer);
    report_writer_set_state(writer, STATE_LOST);
    report_writer_close(writer);
}

const struct core *phaseshim_core_start(const char *preload_version, void *(*find)(const char *),
                                        const struct marks *marks,
                                        const struct process_start *start)
{
    char problem[PROBLEM_SIZE];
    char file_problem[PROBLEM_SIZE];
    int driver_version = 0;

    if (strcmp(preload_version, PHASESHIM_VERSION) != 0) {
        refuse(NULL, CORE_LIBRARY " is of another version than libphaseshim.so; install both");
        return NULL;
    }
    if (start->lacks_stderr)
        shim_mute();
    bool usable = settings_read(&settings, problem, sizeof problem);
    if (settings.level == LEVEL_OFF)
        return NULL;
    if (!borrow_libraries(own_folder(), file_problem, sizeof file_problem)) {
        refuse(NULL, file_problem);
        return NULL;
    }
    if (is_unchanged("PHASESHIM_OUTPUT", start->output))
        settings.output = as_at_start(settings.output, start->folder, true);
    if (is_unchanged("PHASESHIM_RULES", start->rules))
        settings.rules = as_at_start(settings.rules, start->folder, false);
    find = own_calls_finder(find);
    usable = usable && bind_driver(find, &driver_version, problem);
    if (usable)
        probe_image_start(own_folder(), driver_version);

    struct report_writer *writer = open_report(driver_version, file_problem);
    if (!usable || !writer) {
        refuse(writer, usable ? file_problem : problem);
        return NULL;
    }
    core.link = checkers_link(find);
    if (recorder_start(writer) != 0) {
        refuse(writer, "cannot start a thread; raise the limit on processes");
        return NULL;
    }
    recording_process = getpid();
    atexit(finish);
    names_start(marks);
    selection_start(marks);
    asserts_start();
    tracing_start(driver_version);
    return &core;
}
