/* report/gate/record_command.c: phasediff record. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "report/gate/commands.h"
#include "report/gate/interrupt.h"
#include "report/gate/recording.h"
#include "report/gate/reports.h"
#include "report/read/alloc.h"

static const char help[] =
    "Usage: phasediff record -o FILE [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Run a command under the shim. The PHASESHIM_ variables choose what is probed.\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE     the report; for several processes, a folder, as in "
    "run/\n" RECORDING_HELP "\n"
    "Exit status: the command's own, or 2 if it was not recorded.\n";

int record_command(int argc, char **argv)
{
    static const struct option_row rows[] = {
        {"--output", "file", take_text, offsetof(struct recording, output), 'o'},
        {0},
    };
    struct recording recording = {.title = "the command", .is_pattern = true};
    struct recording_options options = {0};
    struct command_line line = {
        .name = "phasediff record",
        .help = help,
        .groups = {{rows, &recording}, {recording_option_rows, &options}},
    };
    int status = command_line_read(&line, argc, argv);

    if (status != GO_ON)
        return status;
    if (!recording.output || !*line.rest)
        return fail(must_format("give a report's name and a command, as in: phasediff record -o "
                                "run.json -- python serve.py"));
    char *problem = refuse_server_options(&options);

    if (problem)
        return fail(problem);
    uint64_t before = reports_fingerprint(recording.output);

    recording.words = line.rest;
    interrupts_defer();
    problem = record(&recording, &options);
    interrupts_resume();
    uint64_t after = reports_fingerprint(recording.output);

    if (!problem && (after == before || !after) && !strchr(recording.output, '%'))
        problem = must_format("the command " NO_REPORT);
    status = problem ? fail(problem) : EXIT_SUCCESS;
    if (WIFSIGNALED(recording.status))
        return 128 + WTERMSIG(recording.status);
    return recording.status ? WEXITSTATUS(recording.status) : status;
}
