/* report/phasediff.c: the command line. */
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/render/names.h"
#include "report/render/render.h"

enum { EXIT_MATCH = 0, EXIT_DIVERGED = 1, EXIT_TROUBLE = 2, GO_ON = -1 };

#define SEE_HELP "; see phasediff --help"

static const char help[] =
    "Usage: phasediff [OPTION]... EAGER.json REPLAY.json\n"
    "Name the first kernel that a run with CUDA graphs got wrong.\n"
    "\n"
    "Record the two runs first:\n"
    "  PHASESHIM_OUTPUT=eager.json  LD_PRELOAD=libphaseshim.so python serve.py --eager\n"
    "  PHASESHIM_OUTPUT=replay.json LD_PRELOAD=libphaseshim.so python serve.py\n"
    "\n"
    "Options:\n"
    "  --rtol X   a float agrees only if |eager - replay| <= atol + X * |eager|. Without this,\n"
    "             the tolerance follows the dtype and the rounding noise of the inputs\n"
    "  --atol X   a float within X of the eager one always agrees (default 0)\n"
    "  --json     print the verdict as one JSON object\n"
    "  --help     print this text\n"
    "  --version  print the version\n"
    "\n"
    "Exit status: 0 match, 1 diverged, 2 inconclusive or an error.\n";

struct options {
    struct tolerance tolerance;
    bool json;
    const char *paths[2];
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

static int read_tolerance(const char *option, const char *text, double *value)
{
    char *end;

    *value = strtod(text, &end);
    if (end != text && !*end && isfinite(*value) && *value >= 0)
        return GO_ON;
    return fail(must_format("%s takes a number from 0, such as 1e-3, not '%s'", option, text));
}

static int read_paths(int count, char **words, struct options *options)
{
    if (count == 2) {
        options->paths[0] = words[0];
        options->paths[1] = words[1];
        return GO_ON;
    }
    if (count > 2)
        return fail(
            must_format("'%s' is one report too many; give EAGER.json and REPLAY.json", words[2]));
    if (count == 0)
        return fail(must_format("give two reports, EAGER.json and REPLAY.json" SEE_HELP));

    struct run run;
    char *problem = run_read(words[0], &run);

    run_free(&run);
    return fail(problem ? problem
                        : must_format("%s has nothing to be compared with; give two reports, "
                                      "EAGER.json and REPLAY.json",
                                      words[0]));
}

static int read_options(int argc, char **argv, struct options *options)
{
    enum { RTOL = 256, ATOL, JSON, VERSION };
    static const struct option known[] = {
        {"rtol", required_argument, NULL, RTOL}, {"atol", required_argument, NULL, ATOL},
        {"json", no_argument, NULL, JSON},       {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, VERSION}, {0},
    };
    int status = GO_ON;

    for (int option;
         status == GO_ON && (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (option) {
        case RTOL:
            options->tolerance.relative_given = true;
            status = read_tolerance("--rtol", optarg, &options->tolerance.relative);
            break;
        case ATOL:
            status = read_tolerance("--atol", optarg, &options->tolerance.absolute);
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
            return fail(must_format("%s needs a number" SEE_HELP, argv[optind - 1]));
        default:
            if (optopt > 0 && optopt < RTOL && optopt != 'h')
                return fail(must_format("unknown option '-%c'" SEE_HELP, optopt));
            return fail(must_format("unknown option '%s'" SEE_HELP, argv[optind - 1]));
        }
    }
    return status == GO_ON ? read_paths(argc - optind, argv + optind, options) : status;
}

static int report_verdict(struct runs runs, const struct options *options)
{
    static const int statuses[OUTCOME_COUNT] = {EXIT_MATCH, EXIT_DIVERGED, EXIT_TROUBLE};
    struct verdict verdict = judge(runs, options->tolerance);
    int status = statuses[verdict.outcome];

    if (!options->json)
        render_text(&verdict, stdout);
    else if (!render_json(&verdict, stdout))
        status = fail(must_format("out of memory"));
    verdict_free(&verdict);
    return status;
}

static int compare_reports(const struct options *options)
{
    struct run eager = {0};
    struct run replay = {0};
    char *problem = run_read(options->paths[0], &eager);

    if (!problem)
        problem = run_read(options->paths[1], &replay);
    int status = problem ? fail(problem) : report_verdict((struct runs){&eager, &replay}, options);

    run_free(&eager);
    run_free(&replay);
    return status;
}

int main(int argc, char **argv)
{
    struct options options = {0};
    int status = read_options(argc, argv, &options);

    if (status == GO_ON)
        status = compare_reports(&options);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(must_format("cannot write the verdict: %s", strerror(errno)));
    return status;
}
