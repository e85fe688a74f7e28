#include "report/gate/trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/gate/interrupt.h"
#include "report/gate/reports.h"
#include "report/gate/seal.h"
#include "report/gate/terminal.h"
#include "report/judge/gaps.h"
#include "report/read/alloc.h"

static const char *const run_names[TRIAL_RUN_COUNT] = {"eager", "replay", "trace", "noise"};
static const char *const run_titles[TRIAL_RUN_COUNT] = {
    "the eager run", "the replay run", "the replay run without probes", "the second eager run"};

static char *log_path(const struct trial *trial, enum trial_run run)
{
    return must_format("%s.log", trial->folders[run]);
}

static void clear_folders(struct trial *trial, const char *folder)
{
    for (int run = 0; run < TRIAL_RUN_COUNT; run++) {
        trial->folders[run] = must_format("%s/%s", folder, run_names[run]);
        char *log = log_path(trial, run);

        if (!trial->failure)
            trial->failure = reports_clear(trial->folders[run]);
        if (!trial->failure) {
            rmdir(trial->folders[run]);
            unlink(log);
        }
        free(log);
    }
}

/* Whether it left a report. */
static bool record_run(struct trial *trial, const struct job *job, enum trial_run run,
                       const char *label)
{
    const char *command = run == RUN_EAGER || run == RUN_NOISE ? job->eager : job->replay;
    char *const words[] = {"/bin/sh", "-c", (char *)command, NULL};
    char *output = must_format("%s/", trial->folders[run]);
    char *log = log_path(trial, run);
    struct recording recording = {.title = run_titles[run],
                                  .label = label,
                                  .words = words,
                                  .output = output,
                                  .level = run == RUN_TRACE ? "trace" : NULL,
                                  .log = log};

    trial->failure = record(&recording, &job->recording);
    bool recorded = reports_fingerprint(output) != 0;

    if (!trial->failure && !recorded)
        trial->failure = must_format("%s " NO_REPORT, run_titles[run]);
    if (trial->failure)
        trial->log = log;
    else
        free(log);
    free(output);
    return recorded;
}

static void judge_runs(struct trial *trial, struct judging *judging, const char *eager,
                       const char *replay, const struct judging_options *options, const char *label)
{
    /* Nothing is running that an interruption would leave behind, and this may take long. */
    interrupts_resume();
    progress_show("%scomparing the runs", label);
    char *problem = judging_open(judging, eager, replay, options);

    progress_clear();
    interrupts_defer();
    if (trial->failure)
        free(problem);
    else
        trial->failure = problem;
}

static void add_note(struct ruling *ruling, char *note)
{
    *APPEND(ruling->notes, ruling->note_count) = note;
}

/* Takes over the obstacle, which may be none. It undoes a match, and stands beside a finding. */
static void raise_doubt(struct trial *trial, struct obstacle obstacle)
{
    struct ruling *ruling = &trial->probed.ruling;

    if (obstacle.reason && !trial->doubt) {
        trial->doubt = must_format("%s", obstacle.reason);
        if (ruling->outcome == OUTCOME_MATCH) {
            verdict_give_up(&ruling->verdicts[ruling->lead], obstacle);
            ruling->outcome = OUTCOME_INCONCLUSIVE;
            return;
        }
    }
    free(obstacle.reason);
    free(obstacle.advice);
}

static bool any_run(const struct folder *folder, bool (*fits)(const struct run *))
{
    for (uint32_t i = 0; i < folder->run_count; i++)
        if (fits(&folder->runs[i]))
            return true;
    return false;
}

static bool launches_graphs(const struct run *run)
{
    return run->replays > 0;
}

static bool was_armed(const struct run *run)
{
    return !run->scope.arm || run->scope.arming_count > 0;
}

static bool is_probed(const struct run *run)
{
    return run->scope.level != SCOPE_TRACE;
}

static bool probes_branches(const struct run *run)
{
    for (uint32_t i = 0; i < run->graph_count; i++)
        if (run->graphs[i].concurrent && run->graphs[i].launch_count)
            return is_probed(run);
    return false;
}

/* A finding outranks these in a verdict, but allowing the finding must not allow them. */
static void doubt_what_was_missed(struct trial *trial)
{
    const struct ruling *ruling = &trial->probed.ruling;

    for (uint32_t i = 0; i < ruling->count; i++) {
        const struct verdict *verdict = &ruling->verdicts[(ruling->lead + i) % ruling->count];

        if (verdict->obstacle.reason)
            raise_doubt(trial,
                        (struct obstacle){must_format("%s", verdict->obstacle.reason), NULL});
        if (is_finding(verdict->outcome)) {
            raise_doubt(trial, gap_in_recording(verdict->runs.replay));
            raise_doubt(trial, gap_in_recording(verdict->runs.eager));
        }
    }
}

static uint64_t count_graph_operations(const struct folder *folder)
{
    uint64_t count = 0;

    for (const struct run *run = folder->runs; run < folder->runs + folder->run_count; run++)
        for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
            count += op->probed && in_graph(op);
    return count;
}

/* A bug in a graph that both runs launch is in both. A few may be a library's own. */
static void doubt_eager_graphs(struct trial *trial)
{
    uint64_t eager = count_graph_operations(&trial->probed.folders[RUN_EAGER]);
    uint64_t replay = count_graph_operations(&trial->probed.folders[RUN_REPLAY]);

    if (eager > replay / 2)
        raise_doubt(trial, (struct obstacle){
                               must_format("the eager run launched graphs too, so their bugs would "
                                           "be in both runs"),
                               must_format("check that its command turns CUDA graphs off"),
                           });
    else if (eager)
        add_note(&trial->probed.ruling,
                 must_format("%" PRIu64
                             " of the eager run's operations ran in graphs too, so a bug "
                             "of those graphs would be in both runs",
                             eager));
}

/* Two runs agree all too easily if the commands did not do what they were meant to. */
static void doubt_the_commands(struct trial *trial)
{
    const struct folder *folders = trial->probed.folders;

    for (int run = RUN_EAGER; run <= RUN_REPLAY; run++)
        if (folders[run].run_count && !any_run(&folders[run], was_armed))
            raise_doubt(trial,
                        (struct obstacle){
                            must_format("%s did no GPU work after it was armed, or was never armed",
                                        run_titles[run]),
                            must_format("check that the client reaches this server. If the program "
                                        "takes the signal itself, or starts its workers late, arm "
                                        "it another way"),
                        });
    if (!any_run(&folders[RUN_REPLAY], launches_graphs))
        raise_doubt(trial, (struct obstacle){
                               must_format("the replay run launched no graph"),
                               must_format("check that its command turns CUDA graphs on, and that "
                                           "the two commands are not swapped"),
                           });
    doubt_eager_graphs(trial);
}

static void repeat_without_probes(struct trial *trial, const struct job *job, const char *label)
{
    struct ruling *ruling = &trial->unprobed.ruling;
    struct ruling *probed = &trial->probed.ruling;
    struct judging_options options = job->judging;

    /* That noise is of the eager run's operations. */
    options.noise = NULL;
    if (record_run(trial, job, RUN_TRACE, label) && !interruption())
        judge_runs(trial, &trial->unprobed, trial->folders[RUN_REPLAY], trial->folders[RUN_TRACE],
                   &options, label);
    if (!ruling->count)
        return;
    const char *reason = ruling->verdicts[ruling->lead].obstacle.reason;

    if (any_run(&trial->unprobed.folders[1], is_probed))
        reason = "the command sets PHASESHIM_LEVEL itself";
    if (reason)
        raise_doubt(trial,
                    (struct obstacle){
                        must_format("a graph has branches, and a replay run without probes could "
                                    "not be compared: %s",
                                    reason),
                        must_format("set any PHASESHIM_LEVEL outside the command, and give a "
                                    "relative tolerance if results vary between runs; or turn the "
                                    "trace run off"),
                    });
    else if (ruling->outcome == OUTCOME_MATCH && !trial->failure)
        add_note(probed, must_format("the host read the same in a replay run without probes"));
}

void trial_hold(struct trial *trial, const struct job *job, const char *folder, const char *label)
{
    struct judging_options options = job->judging;

    *trial = (struct trial){0};
    clear_folders(trial, folder);
    if (!trial->failure && job->eager)
        record_run(trial, job, RUN_EAGER, label);
    if (!trial->failure && job->eager_twice && record_run(trial, job, RUN_NOISE, label))
        options.noise = trial->folders[RUN_NOISE];
    /* A replay run that crashed may well show why. */
    if (trial->failure || !record_run(trial, job, RUN_REPLAY, label) || interruption())
        return;
    judge_runs(trial, &trial->probed, job->eager ? trial->folders[RUN_EAGER] : NULL,
               trial->folders[RUN_REPLAY], &options, label);
    if (!trial_has_verdict(trial))
        return;
    doubt_what_was_missed(trial);
    doubt_the_commands(trial);
    if (!trial->failure && !trial->doubt && !job->no_trace &&
        any_run(&trial->probed.folders[RUN_REPLAY], probes_branches))
        repeat_without_probes(trial, job, label);
    if (trial->failure)
        raise_doubt(trial, (struct obstacle){must_format("%s", trial->failure),
                                             must_format("see what it printed")});
}

char *trial_seal(const struct trial *trial)
{
    char *problem = NULL;

    for (int run = 0; !problem && run < TRIAL_RUN_COUNT; run++)
        if (trial_has_verdict(trial) && is_folder(trial->folders[run]))
            problem = seal_recording(trial->folders[run]);
    return problem;
}

enum outcome trial_outcome(const struct trial *trial)
{
    enum outcome probed = trial->probed.ruling.outcome;

    if (!trial_has_verdict(trial))
        return OUTCOME_INCONCLUSIVE;
    if (!is_finding(probed) && is_finding(trial->unprobed.ruling.outcome))
        return OUTCOME_HAZARD;
    return probed;
}

struct story trial_story(const struct trial *trial)
{
    const struct ruling *probed = &trial->probed.ruling;
    bool of_probes = trial_outcome(trial) != probed->outcome;

    return (struct story){of_probes ? &trial->unprobed.ruling : probed, of_probes};
}

void trial_close(struct trial *trial)
{
    judging_close(&trial->probed);
    judging_close(&trial->unprobed);
    for (int run = 0; run < TRIAL_RUN_COUNT; run++)
        free(trial->folders[run]);
    free(trial->failure);
    free(trial->log);
    free(trial->doubt);
}
