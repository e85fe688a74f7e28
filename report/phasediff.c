/* report/phasediff.c: the command line. */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>

#include "report/inspect/commands.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/render.h"

enum { EXIT_MATCH = 0, EXIT_DIVERGED = 1, EXIT_TROUBLE = 2, GO_ON = -1 };

#define SEE_HELP "; see phasediff --help"

static const char help[] =
    "Usage: phasediff [OPTION]... EAGER.json REPLAY.json\n"
    "   or: phasediff [OPTION]... RUN.json\n"
    "   or: phasediff list|show|dump|map ...\n"
    "Name the first kernel that a run with CUDA graphs got wrong, and list failed phase asserts.\n"
    "A run alone has its replays compared with its own direct passes over the same data.\n"
    "For a program of several processes, give folders of reports in place of the files.\n"
    "\n"
    "Record the two runs first:\n"
    "  PHASESHIM_OUTPUT=eager.json  LD_PRELOAD=libphaseshim.so python serve.py --eager\n"
    "  PHASESHIM_OUTPUT=replay.json LD_PRELOAD=libphaseshim.so python serve.py\n"
    "\n"
    "Options:\n"
    "  --rtol X   a float agrees only if |eager - replay| <= atol + X * |eager|. Without this,\n"
    "             the tolerance follows the dtype and the rounding noise of the inputs\n"
    "  --atol X   a float within X of the eager one always agrees (default 0)\n"
    "  --dtype T  read untyped memory as the type T, such as bfloat16; with GLOB=T, all memory\n"
    "             of the kernels that fit\n"
    "  --json     print the verdict as one JSON object\n"
    "  --help     print this text\n"
    "  --version  print the version\n"
    "\n"
    "To look inside a recording, see the --help of each of these:\n"
    "  list       its operations, steps or graphs\n"
    "  show       one operation's arguments and tensors, in one run or in both\n"
    "  dump       one tensor, as a .npy file\n"
    "  map        each eager launch with its graph node\n"
    "\n"
    "Exit status: 0 match, 1 diverged or hazard, 2 inconclusive or an error.\n";

struct options {
    struct tolerance tolerance;
    struct dtype_rules dtypes;
    bool json;
    const char *paths[2];
    int path_count;
};

/* Takes over `problem`. */
static int fail(char *problem)
{
    char *shown = printable(problem);

    fprintf(stderr, "phasediff: %s\n", shown);
    free(shown);
    free(problem);
    return EXIT_TROUBLE;
}

static int fail_if(char *problem)
{
    return problem ? fail(problem) : GO_ON;
}

static int read_tolerance(const char *option, const char *text, double *value)
{
    char *end;

    *value = strtod(text, &end);
    if (end != text && !*end && isfinite(*value) && *value >= 0)
        return GO_ON;
    return fail(must_format("%s takes a number from 0, such as 1e-3, not '%s'", option, text));
}

static int add_path(struct options *options, const char *path)
{
    if (!*path)
        return fail(must_format("a report's name is empty; give EAGER.json and REPLAY.json"));
    if (options->path_count == 2)
        return fail(
            must_format("'%s' is one report too many; give EAGER.json and REPLAY.json", path));
    options->paths[options->path_count++] = path;
    return GO_ON;
}

static int refuse_option(const char *word)
{
    /* getopt names a long option only if it knows it. */
    if (optopt && strncmp(word, "--", 2) == 0)
        return fail(must_format("%.*s takes no value" SEE_HELP, (int)strcspn(word, "="), word));
    return fail(must_format("unknown option '%s'" SEE_HELP, word));
}

static int read_options(int argc, char **argv, struct options *options)
{
    enum { PATH = 1, RTOL = 256, ATOL, DTYPE, JSON, VERSION };
    static const struct option known[] = {
        {"rtol", required_argument, NULL, RTOL},
        {"atol", required_argument, NULL, ATOL},
        {"json", no_argument, NULL, JSON},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, VERSION},
        {"dtype", required_argument, NULL, DTYPE},
        {0},
    };
    int status = GO_ON;

    /* The leading dash keeps the words in order, so that a complaint can quote the right one. */
    for (int option, at = optind;
         status == GO_ON && (option = getopt_long(argc, argv, "-:h", known, NULL)) != -1;
         at = optind) {
        switch (option) {
        case PATH:
            status = add_path(options, optarg);
            break;
        case RTOL:
            options->tolerance.relative_given = true;
            status = read_tolerance("--rtol", optarg, &options->tolerance.relative);
            break;
        case ATOL:
            status = read_tolerance("--atol", optarg, &options->tolerance.absolute);
            break;
        case DTYPE:
            status = fail_if(dtype_rules_add(&options->dtypes, optarg));
            break;
        case JSON:
            options->json = true;
            break;
        case 'h':
            fputs(help, stdout);
            return EXIT_SUCCESS;
        case VERSION:
            puts("phasediff " PHASESHIM_VERSION);
            return EXIT_SUCCESS;
        case ':':
            return fail(must_format("%s needs a %s" SEE_HELP, argv[at],
                                    optopt == DTYPE ? "type" : "number"));
        default:
            return refuse_option(argv[at]);
        }
    }
    while (status == GO_ON && optind < argc)
        status = add_path(options, argv[optind++]);
    if (status == GO_ON && options->path_count == 0)
        return fail(must_format("give a report, or two: EAGER.json and REPLAY.json" SEE_HELP));
    return status;
}

/* Takes over `ruling`. */
static int announce(struct ruling ruling, const struct options *options)
{
    static const int statuses[OUTCOME_COUNT] = {EXIT_MATCH, EXIT_DIVERGED, EXIT_DIVERGED,
                                                EXIT_TROUBLE};
    int status = statuses[ruling.outcome];

    if (!options->json)
        render_text(&ruling, stdout);
    else if (!render_json(&ruling, stdout))
        status = fail(must_format("out of memory"));
    ruling_free(&ruling);
    return status;
}

static int compare_folders(const struct options *options)
{
    struct folder folders[2] = {0};
    struct ruling ruling = {0};
    struct dtype_rules dtypes = options->dtypes;
    char *problem = NULL;
    bool two = options->path_count == 2;

    for (int i = 0; !problem && i < options->path_count; i++)
        problem = folder_read(options->paths[i], &folders[i]);
    for (int i = 0; !problem && i < options->path_count; i++)
        for (uint32_t r = 0; r < folders[i].run_count; r++)
            dtype_rules_apply(&dtypes, &folders[i].runs[r]);
    if (!problem && folders[two].run_count)
        problem = refuse_unused_dtype(&dtypes, &folders[two].runs[0]);
    if (!problem)
        problem =
            rule_on_folders(two ? &folders[0] : NULL, &folders[two], options->tolerance, &ruling);
    int status = problem ? fail(problem) : announce(ruling, options);

    folder_free(&folders[0]);
    folder_free(&folders[1]);
    return status;
}

static int compare_reports(const struct options *options)
{
    struct run eager = {0};
    struct run replay = {0};
    struct dtype_rules dtypes = options->dtypes;
    char *problem = run_read(options->paths[0], &eager);
    struct runs runs = {&eager, options->path_count == 2 ? &replay : &eager};

    if (!problem && !is_alone(runs))
        problem = run_read(options->paths[1], &replay);
    if (!problem) {
        dtype_rules_apply(&dtypes, &eager);
        dtype_rules_apply(&dtypes, &replay);
        problem = refuse_unused_dtype(&dtypes, runs.replay);
    }
    int status =
        problem ? fail(problem) : announce(rule_on_reports(runs, options->tolerance), options);

    run_free(&eager);
    run_free(&replay);
    return status;
}

static int compare_paths(const struct options *options)
{
    const char *first = options->paths[0];
    const char *last = options->paths[options->path_count - 1];

    if (is_folder(first) == is_folder(last))
        return is_folder(first) ? compare_folders(options) : compare_reports(options);
    return fail(must_format("%s is a folder and %s is not; give two reports or two folders",
                            is_folder(first) ? first : last, is_folder(first) ? last : first));
}

int main(int argc, char **argv)
{
    struct options options = {0};
    char *problem = NULL;
    int status = EXIT_SUCCESS;

    if (!inspect_command(argc, argv, &problem))
        status = read_options(argc, argv, &options);
    else if (problem)
        status = fail(problem);
    if (status == GO_ON)
        status = compare_paths(&options);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(
            must_format("cannot write to standard output: %s; send it elsewhere", strerror(errno)));
    return status;
}
