#include "report/inspect/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/inspect/npy.h"
#include "report/inspect/request.h"
#include "report/inspect/views.h"
#include "report/judge/nearness.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/read/private_file.h"
#include "report/read/values_place.h"
#include "report/render/elements.h"

#define NPY_SUFFIX ".npy"

static struct filter filter_with(const struct request *request, const char *operation)
{
    struct filter filter = request->filter;
    bool is_id = !operation[strspn(operation, "0123456789-")];

    filter.texts[is_id ? BY_ID : BY_NAME] = operation;
    return filter;
}

/* Of the first so many operands. */
static char *open_reports(const struct request *request, int count, struct subject *subjects)
{
    struct dtype_rules rules = request->dtypes;

    for (int i = 0; i < count; i++) {
        char *problem = subject_open(request->operands[i], &subjects[i]);

        if (problem)
            return problem;
        dtype_rules_apply(&rules, &subjects[i].run);
    }
    return refuse_unused_dtype(&rules, &subjects[count - 1].run);
}

static char *run_list(const struct request *request, struct subject *subject)
{
    struct selection selection = {0};
    char *problem = open_reports(request, 1, subject);

    if (!problem)
        problem = select_operations(subject, &request->filter, &selection);
    if (!problem)
        (request->listing == LISTING_STEPS ? list_steps
         : request->listing == LISTING_GRAPHS
             ? list_graphs
             : list_operations)(subject, selection, request->json, stdout);
    free(selection.ops);
    return problem;
}

/* As in a comparison, a run that alone launches graphs is the replay run. */
static char *open_both(const struct request *request, struct subject *two, struct subjects *both)
{
    char *problem = open_reports(request, 2, two);

    if (problem)
        return problem;
    bool swapped = two[0].run.replays && !two[1].run.replays;

    *both = (struct subjects){&two[swapped], &two[!swapped]};
    mapping_align(*both);
    return NULL;
}

static char *run_show(const struct request *request, struct subject *two)
{
    struct filter filter = filter_with(request, request->operands[request->operand_count - 1]);
    bool alone = request->operand_count == 2;
    struct subjects both = {two, two};
    const struct op *op;
    char *problem = alone ? open_reports(request, 1, two) : open_both(request, two, &both);

    if (!problem)
        problem = select_one(request->of_eager ? both.eager : both.replay, &filter, &op);
    if (problem)
        return problem;
    if (alone)
        show_one(two, op, request->json, stdout);
    else if (request->of_eager)
        show_both(both, op, partner_in(both.replay, op), request->json, stdout);
    else
        show_both(both, partner_in(both.eager, op), op, request->json, stdout);
    return NULL;
}

static char *run_map(const struct request *request, struct subject *two)
{
    struct subjects both;
    struct selection selection = {0};
    char *problem = open_both(request, two, &both);

    if (!problem)
        problem = select_pairs(both, &request->filter, &selection);
    if (!problem)
        show_map(both, selection, request->json, stdout);
    free(selection.ops);
    return problem;
}

static char *write_file(const char *path, const struct tensor *tensor)
{
    const char *reason;
    FILE *file = private_file_open(path, &reason);

    if (!file)
        return must_format("cannot write %s: %s", path, reason);
    npy_write(tensor, file);
    bool failed = ferror(file);

    failed |= fclose(file) != 0;
    return failed ? must_format("cannot write %s: %s", path, strerror(errno)) : NULL;
}

static void print_receipt(const char *path, const struct tensor *tensor)
{
    enum dtype dtype = tensor->region.dtype;
    char *shown = printable(path);
    char *type = tensor_text(tensor);

    printf("%s: %s (%s)%s\n", shown, type, dtype_origin_text(tensor->dtype_from),
           npy_dtype(dtype) == dtype ? "" : ", widened to float32");
    free(shown);
    free(type);
}

/* A slip in the order of the words must not overwrite a report. */
static char *check_target(const char *path)
{
    const char *suffix = strrchr(path, '.');

    if (strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO) ? must_format("a terminal cannot show .npy; name a file")
                                     : NULL;
    if (!suffix || strcmp(suffix, NPY_SUFFIX) != 0)
        return must_format("'%s' does not end in " NPY_SUFFIX "; give RUN.json OPERATION FILE.npy",
                           path);
    return NULL;
}

/* An output by its operation's id needs little of the report. Anything that goes wrong is left for
 * a full reading to explain. */
static bool fetch_quickly(const struct request *request, struct tensor *tensor)
{
    struct filter unfiltered = {0};
    struct subject subject;
    struct stat file;
    uint64_t id;

    if (!parse_count(request->operands[1], &id) || request->tensor.role != ROLE_OUTPUT ||
        request->dtypes.count || memcmp(&request->filter, &unfiltered, sizeof unfiltered) != 0 ||
        stat(request->operands[0], &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    const struct op *op = subject_skim(request->operands[0], id, &subject);
    char *problem = op ? tensor_fetch(&subject, op, request->tensor, tensor) : NULL;
    bool fetched = op && !problem;

    if (!fetched)
        tensor_free(tensor);
    free(problem);
    subject_close(&subject);
    return fetched;
}

static char *fetch(const struct request *request, struct subject *subject, struct tensor *tensor)
{
    struct filter filter = filter_with(request, request->operands[1]);
    const struct op *op;

    if (fetch_quickly(request, tensor))
        return NULL;
    char *problem = open_reports(request, 1, subject);

    if (!problem)
        problem = select_one(subject, &filter, &op);
    return problem ? problem : tensor_fetch(subject, op, request->tensor, tensor);
}

static char *run_dump(const struct request *request, struct subject *subject)
{
    const char *target = request->operands[2];
    struct tensor tensor = {0};
    char *problem = check_target(target);

    if (!problem)
        problem = fetch(request, subject, &tensor);
    if (!problem && strcmp(target, "-") == 0)
        npy_write(&tensor, stdout);
    else if (!problem && !(problem = write_file(target, &tensor)))
        print_receipt(target, &tensor);
    tensor_free(&tensor);
    return problem;
}

static bool is_same_file(const struct stat *file, const char *path)
{
    struct stat other;

    return stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* Where a report has a command's name, words that make a comparison are one. A script that expects
 * a verdict must not get a listing and status 0. */
static bool names_a_report(const char *word, const struct request *request)
{
    char *values = values_find(word);
    struct stat file;
    bool is_report = stat(word, &file) == 0 && access(values, F_OK) == 0;

    free(values);
    return is_report && !request->has_own_option &&
           (request->operand_count == 0 ||
            (request->operand_count == 1 && !is_same_file(&file, request->operands[0])));
}

bool inspect_command(int argc, char **argv, char **problem)
{
    static char *(*const runners[COMMAND_COUNT])(const struct request *, struct subject *) = {
        run_list, run_show, run_dump, run_map};
    int command = argc > 1 ? name_index(command_names, COMMAND_COUNT, argv[1]) : -1;
    struct subject subjects[2] = {0};
    struct request request;

    if (command < 0)
        return false;
    *problem = request_read(command, argc - 1, argv + 1, &request);
    if (names_a_report(argv[1], &request)) {
        free(*problem);
        *problem = NULL;
        optind = 1;
        return false;
    }
    if (request.help)
        print_command_help(command, stdout);
    else if (!*problem)
        *problem = runners[command](&request, subjects);
    subject_close(&subjects[0]);
    subject_close(&subjects[1]);
    return true;
}
