#include "report/gate/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/gate/command_line.h"
#include "report/gate/descendants.h"
#include "report/gate/terminal.h"
#include "report/read/alloc.h"

enum { SECONDS_TO_OBEY = 5, SECONDS_TO_DIE = 30, CANNOT_RUN = 126, NOT_FOUND = 127 };

struct keeper {
    int line;
    int deaths; /* readable when a child has ended */
    pid_t command;
};

__attribute__((noreturn)) static void give_up(const char *action, const char *object)
{
    int error = errno;

    fail(must_format("cannot %s %s: %s", action, object, strerror(error)));
    _exit(error == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

__attribute__((noreturn)) static void become_command(const struct child_plan *plan, pid_t group,
                                                     const sigset_t *mask)
{
    /* In a session of its own, a script's `kill 0` cannot reach us. */
    if (plan->foreground) {
        setpgid(0, group);
    } else {
        setsid();
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    }
    if (plan->output >= 0) {
        dup2(plan->output, STDOUT_FILENO);
        dup2(plan->output, STDERR_FILENO);
    }
    if (plan->folder && chdir(plan->folder) != 0)
        give_up("enter", plan->folder);
    for (char *const *variable = plan->variables; variable && *variable; variable++)
        putenv(*variable);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(plan->words[0], plan->words);
    give_up("run", plan->words[0]);
}

/* Whether any child is left. */
static bool reap(const struct keeper *keeper)
{
    struct signalfd_siginfo death;
    int status;
    pid_t pid;

    while (read(keeper->deaths, &death, sizeof death) > 0)
        continue;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == keeper->command)
            send(keeper->line, &status, sizeof status, MSG_NOSIGNAL);
    return pid == 0;
}

/* Killing is repeated, since a process may fork meanwhile. One that is stuck in the driver cannot
 * die, and must not hold up the rest of the night. */
static void end_all(const struct keeper *keeper)
{
    double began = seconds_now();

    descendants_signal(getpid(), SIGTERM);
    descendants_signal(getpid(), SIGCONT);
    while (reap(keeper) && seconds_now() < began + SECONDS_TO_OBEY + SECONDS_TO_DIE) {
        if (seconds_now() > began + SECONDS_TO_OBEY)
            descendants_signal(getpid(), SIGKILL);
        poll(&(struct pollfd){keeper->deaths, POLLIN, 0}, 1, 100);
    }
}

__attribute__((noreturn)) static void keep(int line, const struct child_plan *plan)
{
    struct keeper keeper = {.line = line};
    pid_t group = getpgrp();
    sigset_t signals;
    sigset_t mask;

    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, &mask);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    keeper.deaths = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    keeper.command = keeper.deaths < 0 ? -1 : fork();
    if (keeper.command < 0)
        give_up("start", plan->words[0]);
    if (keeper.command == 0)
        become_command(plan, group, &mask);

    struct pollfd events[] = {{line, POLLIN, 0}, {keeper.deaths, POLLIN, 0}};

    while (reap(&keeper)) {
        if (events[0].revents) {
            end_all(&keeper);
            break;
        }
        poll(events, 2, -1);
    }
    _exit(EXIT_SUCCESS);
}

char *child_start(struct child *child, const struct child_plan *plan)
{
    int ends[2];

    *child = (struct child){.status = W_EXITCODE(CANNOT_RUN, 0)};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return must_format("cannot start %s: %s", plan->words[0], strerror(errno));
    /* Where this is inherited as ignored, no status could be collected. */
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t keeper = fork();

    if (keeper == 0) {
        close(ends[0]);
        keep(ends[1], plan);
    }
    char *problem =
        keeper < 0 ? must_format("cannot start %s: %s", plan->words[0], strerror(errno)) : NULL;

    close(ends[1]);
    if (problem)
        close(ends[0]);
    else
        *child = (struct child){.keeper = keeper, .line = ends[0], .status = child->status};
    return problem;
}

void child_poll(struct child *child, int milliseconds)
{
    struct pollfd event = {child->emptied ? -1 : child->line, POLLIN, 0};
    int status;

    if (poll(&event, 1, milliseconds) <= 0)
        return;
    child->ended = true;
    if (recv(child->line, &status, sizeof status, 0) == (ssize_t)sizeof status)
        child->status = status;
    else
        child->emptied = true;
}

void child_stop(struct child *child)
{
    if (!child->keeper)
        return;
    shutdown(child->line, SHUT_WR);
    while (!child->emptied)
        child_poll(child, -1);
    close(child->line);
    waitpid(child->keeper, NULL, 0);
    child->keeper = 0;
}

char *describe_end(int status)
{
    if (WIFSIGNALED(status))
        return must_format("was ended by signal %d (%s)", WTERMSIG(status),
                           strsignal(WTERMSIG(status)));
    return must_format("ended with status %d", WEXITSTATUS(status));
}
