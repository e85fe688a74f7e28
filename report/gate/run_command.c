/* report/gate/run_command.c: phasediff run. */
#include <stdlib.h>

#include "report/gate/commands.h"
#include "report/gate/files.h"
#include "report/gate/interrupt.h"
#include "report/gate/members.h"
#include "report/gate/terminal.h"
#include "report/gate/trial_output.h"
#include "report/read/names.h"

static const char help[] =
    "Usage: phasediff run --eager 'CMD' --replay 'CMD' [OPTION]...\n"
    "Record a program without and with CUDA graphs, and compare the two runs. Where a graph has\n"
    "branches, repeat the replay run without probes, which can hide a race.\n"
    "\n"
    "Options:\n"
    "  --eager CMD           a shell command. Without it, the replay run is judged alone\n"
    "  --replay CMD          the same work with graphs\n"
    "  --eager-twice         record a second eager run, and use it as --noise\n"
    "  --keep FOLDER         keep the recordings and logs there. By default they go to a\n"
    "                        temporary folder, which is removed after a match\n"
    "  --no-trace            never repeat the replay run\n" RECORDING_HELP "\n"
    "For the comparison:\n" JUDGING_HELP "\n"
    "Exit status: 0 match, 1 diverged or hazard, 2 inconclusive or an error.\n";

struct request {
    struct job job;
    const char *keep;
};

static char *refuse_operand(void *target, const char *word)
{
    (void)target;
    return must_format("'%s' belongs to no option; put each command in quotes, as in --replay "
                       "'python serve.py'",
                       word);
}

static int read_request(int argc, char **argv, struct request *request)
{
    static const struct option_row rows[] = {
        {"--eager", "command", take_text, .offset = offsetof(struct request, job.eager)},
        {"--replay", "command", take_text, .offset = offsetof(struct request, job.replay)},
        {"--keep", "folder", take_text, .offset = offsetof(struct request, keep)},
        {"--no-trace", NULL, take_flag, .offset = offsetof(struct request, job.no_trace)},
        {"--eager-twice", NULL, take_flag, .offset = offsetof(struct request, job.eager_twice)},
        {0},
    };
    struct job *job = &request->job;
    struct command_line line = {
        .name = "phasediff run",
        .help = help,
        .groups = {{rows, request},
                   {recording_option_rows, &job->recording},
                   {judging_option_rows, &job->judging}},
        .take_operand = refuse_operand,
    };
    int status = command_line_read(&line, argc, argv);

    if (status != GO_ON)
        return status;
    char *problem =
        job->replay ? refuse_server_options(&job->recording)
                    : must_format("give --eager 'CMD' --replay 'CMD'; see phasediff run --help");

    if (!problem && job->eager_twice && (!job->eager || job->judging.noise))
        problem = must_format("--eager-twice needs --eager, and takes the place of --noise");
    if (!problem && job->judging.noise && !is_folder(job->judging.noise))
        problem = must_format("--noise takes a folder of reports here; or give --eager-twice");
    return problem ? fail(problem) : GO_ON;
}

static void print_failure(const struct trial *trial)
{
    char *lines = trial->log ? read_last_lines(trial->log) : NULL;

    fail(must_format("%s%s", trial->failure, lines && *lines ? "; it last printed:" : ""));
    if (lines)
        print_indented(stderr, "  ", lines);
    free(lines);
}

static int announce(const struct trial *trial, const struct judging_options *options)
{
    enum outcome outcome = trial_outcome(trial);

    if (trial->failure)
        print_failure(trial);
    if (trial->failure && !is_finding(outcome)) {
        pictures_write_problem(&options->pictures, trial->failure);
        return EXIT_TROUBLE;
    }
    char *text = options->json ? json_print(trial_json(trial)) : trial_text(trial);

    if (!text)
        out_of_memory();
    if (options->json)
        puts(text);
    else
        print_verdict_text(outcome, text);
    free(text);
    char *problem = pictures_write(&options->pictures, trial_story(trial));

    return problem ? fail(problem) : outcome_status(outcome);
}

int run_command(int argc, char **argv)
{
    struct request request = {0};
    struct trial trial;
    char *scratch = NULL;
    int status = read_request(argc, argv, &request);

    if (status != GO_ON)
        return status;
    char *problem = request.keep ? make_folder(request.keep) : NULL;

    if (!problem)
        problem = pictures_refuse(&request.job.judging.pictures, NULL, NULL);
    if (!problem && !request.keep)
        problem = make_scratch_folder(&scratch);
    if (problem)
        return fail(problem);
    interrupts_defer();
    trial_hold(&trial, &request.job, scratch ? scratch : request.keep, "");
    if (scratch && interruption())
        remove_tree(scratch);
    if (interruption())
        pictures_write_problem(&request.job.judging.pictures, "it was interrupted");
    interrupts_resume();
    status = announce(&trial, &request.job.judging);
    fflush(stdout);
    if (scratch && status == EXIT_MATCH)
        remove_tree(scratch);
    else
        problem = trial_seal(&trial);
    if (scratch && status != EXIT_MATCH && !request.job.judging.json)
        fail(must_format("the recordings and logs are kept in %s", scratch));
    trial_close(&trial);
    free(scratch);
    return problem ? fail(problem) : status;
}
