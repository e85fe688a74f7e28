#include "spawn_quietly.h"

#include "support.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SUPERVISOR_STACK_BYTES = 64 * 1024 };

struct job {
    const char *const *arguments;
    char **environment;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    bool succeeded;
};

static char **environment_without_preload(void)
{
    static const char preload[] = "LD_PRELOAD=";
    size_t count = 0;
    size_t kept = 0;

    while (environ && environ[count])
        count++;

    char **copy = (char **)ptx_allocate((count + 1) * sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], preload, strlen(preload)) != 0)
            copy[kept++] = environ[i];
    }
    return copy;
}

/* A process that has called exec always signals its parent, so the tool gets a parent of its own.
 * This one shares the program's memory, but not its signal handlers. */
static int supervise(void *argument)
{
    struct job *job = argument;
    pid_t tool;
    int status;

    signal(SIGCHLD, SIG_DFL);
    job->succeeded = posix_spawnp(&tool, job->arguments[0], &job->files, &job->attributes,
                                  (char *const *)job->arguments, job->environment) == 0 &&
                     waitpid(tool, &status, 0) == tool && status == 0;
    return 0;
}

static void run_supervised(struct job *job)
{
    alignas(16) char stack[SUPERVISOR_STACK_BYTES];
    sigset_t all;
    sigset_t previous;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);

    pid_t supervisor =
        clone(supervise, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES, job);
    if (supervisor > 0)
        waitpid(supervisor, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool spawn_quietly(const char *const *arguments)
{
    struct job job = {.arguments = arguments, .environment = environment_without_preload()};
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&job.attributes);
    posix_spawnattr_setsigmask(&job.attributes, &none);
    /* In its own group, the tool survives a Ctrl-C that the program handles. */
    posix_spawnattr_setflags(&job.attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&job.files);
    posix_spawn_file_actions_addopen(&job.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&job.files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    run_supervised(&job);

    posix_spawn_file_actions_destroy(&job.files);
    posix_spawnattr_destroy(&job.attributes);
    free((void *)job.environment);
    return job.succeeded;
}
