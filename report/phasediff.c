/* report/phasediff.c: picks the command, and is the one that compares recorded runs. */
#include <errno.h>
#include <stdlib.h>

#include "report/doctor/doctor.h"
#include "report/gate/commands.h"
#include "report/gate/judging.h"
#include "report/gate/terminal.h"
#include "report/inspect/commands.h"
#include "report/read/alloc.h"

static const char help[] =
    "Usage: phasediff [OPTION]... EAGER.json REPLAY.json\n"
    "   or: phasediff [OPTION]... RUN.json\n"
    "   or: phasediff run|record|check ...\n"
    "   or: phasediff list|show|dump|map ...\n"
    "   or: phasediff doctor|where\n"
    "Name the first kernel that a run with CUDA graphs got wrong, and list failed phase asserts.\n"
    "A run alone has its replays compared with its own direct passes over the same data.\n"
    "For a program of several processes, give folders of reports in place of the files.\n"
    "\n"
    "These run the program for you; see the --help of each:\n"
    "  run        record both runs and compare them: run --eager 'CMD' --replay 'CMD'\n"
    "  record     record one run: record -o FILE -- CMD\n"
    "  check      run a suite of cases against a baseline, as a nightly gate\n"
    "\n"
    "Or record the two runs yourself:\n"
    "  PHASESHIM_OUTPUT=eager.json  LD_PRELOAD=libphaseshim.so python serve.py --eager\n"
    "  PHASESHIM_OUTPUT=replay.json LD_PRELOAD=libphaseshim.so python serve.py\n"
    "\n"
    "Options:\n" JUDGING_HELP "  --help           print this text\n"
    "  --version        print the version\n"
    "\n"
    "To look inside a recording, see the --help of each of these:\n"
    "  list       its operations, steps or graphs\n"
    "  show       one operation's arguments and tensors, in one run or in both\n"
    "  dump       one tensor, as a .npy file\n"
    "  map        each eager launch with its graph node\n"
    "\n"
    "About this installation:\n"
    "  doctor     check it and the machine, and say what to fix\n"
    "  where      print the path of its shim\n"
    "\n"
    "Exit status: 0 match, 1 diverged or hazard, 2 inconclusive or an error.\n";

/* Each is given the words from its name on, and gives the exit status. */
static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", run_command},       {"record", record_command}, {"check", check_command},
    {"doctor", doctor_command}, {"where", where_command},   {0},
};

struct paths {
    const char *each[2];
    int count;
};

static char *take_path(void *target, const char *path)
{
    struct paths *paths = target;

    if (!*path)
        return must_format("a report's name is empty; give EAGER.json and REPLAY.json");
    if (paths->count == 2)
        return must_format("'%s' is one report too many; give EAGER.json and REPLAY.json", path);
    paths->each[paths->count++] = path;
    return NULL;
}

static int compare_command(int argc, char **argv)
{
    struct paths paths = {0};
    struct judging_options options = {0};
    struct command_line line = {
        .name = "phasediff",
        .help = help,
        .groups = {{NULL, &paths}, {judging_option_rows, &options}},
        .take_operand = take_path,
    };
    struct judging judging;
    int status = command_line_read(&line, argc, argv);

    if (status != GO_ON)
        return status;
    if (paths.count == 0)
        return fail(
            must_format("give a report, or two: EAGER.json and REPLAY.json; see phasediff --help"));
    progress_show("reading and comparing");
    char *problem = judging_open(&judging, paths.count == 2 ? paths.each[0] : NULL,
                                 paths.each[paths.count - 1], &options);

    progress_clear();
    status = problem ? fail(problem) : judging_announce(&judging, &options);
    judging_close(&judging);
    return status;
}

static int dispatch(int argc, char **argv)
{
    char *problem = NULL;

    for (const struct command *command = commands; argc > 1 && command->name; command++)
        if (strcmp(argv[1], command->name) == 0)
            return command->run(argc - 1, argv + 1);
    if (inspect_command(argc, argv, &problem))
        return problem ? fail(problem) : EXIT_SUCCESS;
    return compare_command(argc, argv);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(
            must_format("cannot write to standard output: %s; send it elsewhere", strerror(errno)));
    return status;
}
