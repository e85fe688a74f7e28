/* report/gate/recording.h: runs one command under the shim. A server is waited for, armed, given to
 * its client, and stopped. */
#pragma once

#include <stdint.h>

#include "report/gate/command_line.h"
#include "shim/arming.h"

/* How to run a command. Zeros and NULLs are the defaults. */
struct recording_options {
    double time_limit;  /* seconds, for all of one recording */
    const char *client; /* makes the command a server, which needs one of the next three */
    const char *ready;  /* a command that succeeds once it is ready */
    const char *ready_text;
    uint16_t ready_port;
    const char *arm;        /* as PHASESHIM_ARM; SIGUSR1 by default */
    const char *folder;     /* to work in */
    char *const *variables; /* NAME=VALUE, up to a NULL */
};

extern const struct option_row recording_option_rows[];

#define RECORDING_HELP                                                                             \
    "  --time-limit SECONDS  stop a recording that takes longer, with all its processes\n"         \
    "\n"                                                                                           \
    "For a server, give a client and one sign that it is ready:\n"                                 \
    "  --client CMD          sends the requests; the server is stopped after it\n"                 \
    "  --ready CMD           a command that succeeds once the server is ready\n"                   \
    "  --ready-port PORT     a port on this machine that it then listens on\n"                     \
    "  --ready-text TEXT     something that it then prints\n"                                      \
    "  --arm HOW             when probing begins: at SIGUSR1 (default) or SIGUSR2, which is\n"     \
    "                        sent once it is ready; at the start; or by the api\n"

/* Why a text cannot be `arm`, or NULL. */
static inline const char *refuse_arm(const char *arm)
{
    bool known = arming_signal(arm) || strcmp(arm, "start") == 0 || strcmp(arm, "api") == 0;

    return known ? NULL : "takes SIGUSR1, SIGUSR2, start or api";
}

/* Why the options do not fit together, as a sentence for the caller to free; or NULL. */
char *refuse_server_options(const struct recording_options *options);

struct recording {
    const char *title; /* "the eager run" */
    const char *label; /* starts the progress line */
    char *const *words;
    const char *output; /* a report or a folder, as a plain path */
    bool is_pattern;    /* then it is not plain: %p and %r stand for something */
    const char *level;  /* NULL leaves PHASESHIM_LEVEL as it is */
    const char *log;    /* NULL leaves the command our terminal and our standard streams */
    int status;         /* set to the command's, as from waitpid, if it ended by itself */
};

/* Gives why the run is no good, for the caller to free; or NULL. Returns early on an interruption.
 * No process of the run is left either way. */
char *record(struct recording *recording, const struct recording_options *options);

#define NO_REPORT                                                                                  \
    "wrote no report; check that it uses CUDA, and that it keeps LD_PRELOAD and PHASESHIM_OUTPUT"
