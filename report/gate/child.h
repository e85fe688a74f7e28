/* report/gate/child.h: runs a command so that none of its processes outlives us.
 *
 * A keeper process stands between us and the command, and adopts its orphans. When our end of the
 * line to the keeper closes, it ends them all. That holds even if we are killed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct child_plan {
    char *const *words;
    const char *folder;     /* NULL for ours */
    char *const *variables; /* NAME=VALUE on top of ours, up to a NULL; may be NULL */
    int output;             /* takes standard output and error; -1 leaves it ours */
    bool foreground;        /* it shares our input and process group, and so our terminal */
};

struct child {
    pid_t keeper; /* 0 if it is not running */
    int line;
    bool ended;   /* the command's own process has */
    bool emptied; /* and so have all that it started */
    int status;   /* as from waitpid */
};

/* On failure gives a sentence for the caller to free. Either way it then goes to child_stop. */
char *child_start(struct child *child, const struct child_plan *plan);

/* Updates `ended` and `emptied`, waiting at most so long for one to change. */
void child_poll(struct child *child, int milliseconds);

/* Sends what still runs SIGTERM, and SIGKILL a few seconds later. Returns when all is gone. */
void child_stop(struct child *child);

/* "ended with status 3", for the caller to free. */
char *describe_end(int status);
