/* report/gate/trial.h: records a program's runs and judges them. `phasediff run` is one trial, and
 * so is each case of a suite. */
#pragma once

#include "report/gate/judging.h"
#include "report/gate/recording.h"

struct job {
    const char *eager; /* shell commands; NULL to judge the replay run alone */
    const char *replay;
    bool no_trace;
    bool eager_twice; /* the second run shows how much noise there is */
    struct recording_options recording;
    struct judging_options judging;
};

enum trial_run { RUN_EAGER, RUN_REPLAY, RUN_TRACE, RUN_NOISE, TRIAL_RUN_COUNT };

/* It must stay in place while it is open. */
struct trial {
    char *folders[TRIAL_RUN_COUNT];
    struct judging probed;   /* its ruling has no verdict if it did not get that far */
    struct judging unprobed; /* the replay run against its repeat at the trace level, if any */
    char *failure;           /* a command failed, or its reports cannot be judged; or NULL */
    char *log;               /* the path of that command's output, or NULL */
    char *doubt;             /* what was not checked, even beside a finding; or NULL */
};

/* Records into `folder`. `label` starts the progress line. Ends early on an interruption. */
void trial_hold(struct trial *trial, const struct job *job, const char *folder, const char *label);
void trial_close(struct trial *trial);

/* Lists the recordings' files with their hashes. Gives a problem for the caller to free. */
char *trial_seal(const struct trial *trial);

static inline bool trial_has_verdict(const struct trial *trial)
{
    return trial->probed.ruling.count > 0;
}

static inline bool is_finding(enum outcome outcome)
{
    return outcome == OUTCOME_DIVERGED || outcome == OUTCOME_HAZARD;
}

enum outcome trial_outcome(const struct trial *trial);

/* Of the comparison that gives the outcome. */
struct story trial_story(const struct trial *trial);
