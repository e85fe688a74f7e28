/* report/gate/check_command.c: phasediff check. */
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/gate/baseline.h"
#include "report/gate/canonical.h"
#include "report/gate/commands.h"
#include "report/gate/files.h"
#include "report/gate/interrupt.h"
#include "report/gate/members.h"
#include "report/gate/night_output.h"
#include "report/gate/observe.h"
#include "report/gate/result.h"
#include "report/gate/terminal.h"
#include "report/read/private_file.h"

enum { NIGHT_SCHEMA = 1 };

static const char help[] =
    "Usage: phasediff check [OPTION]... SUITE.json\n"
    "Run each case of a suite, and compare it with its eager twin and with the baseline.\n"
    "\n"
    "  {\"schema\": 1, \"cases\": [\n"
    "    {\"name\": \"decode\", \"eager\": \"python serve.py --eager\", \"replay\": \"python "
    "serve.py\"}]}\n"
    "\n"
    "Options:\n"
    "  --update-baseline  accept this run, if each case is complete and has no new finding\n"
    "  --baseline FOLDER  use this baseline in place of the suite's\n"
    "  --case NAME        run only this case; it can be repeated\n"
    "  --keep FOLDER      keep all recordings and logs there. By default they go to a temporary\n"
    "                     folder, where only those of a case that failed stay\n"
    "  --json             print the results as one JSON object\n"
    "  --junit FILE       write them as JUnit XML\n"
    "  --markdown FILE    write a summary in Markdown\n"
    "\n"
    "Exit status: 0 passed, 1 a new finding or a regression, 2 a case that could not be checked\n"
    "or an error.\n";

struct names {
    const char **items;
    size_t count;
};

struct results_file {
    const char *path;
    void (*write)(const cJSON *object, FILE *out);
    void (*refuse)(const char *problem, FILE *out);
    FILE *file;
};

enum { JUNIT, MARKDOWN, OUTPUT_COUNT };

struct night {
    const char *suite_path;
    const char *baseline_path;
    const char *keep;
    struct names selected;
    struct results_file outputs[OUTPUT_COUNT];
    bool update;
    bool json;

    struct suite suite;
    cJSON *baseline; /* becomes the next one as cases end */
    cJSON *results;
    char *scratch;
};

static char *take_name(void *field, const char *option, const char *value)
{
    struct names *names = field;

    return take_text(APPEND(names->items, names->count), option, value);
}

static char *take_suite(void *target, const char *word)
{
    struct night *night = target;

    if (night->suite_path)
        return must_format("'%s' is one suite too many", word);
    night->suite_path = word;
    return NULL;
}

#define FIELD(name) .offset = offsetof(struct night, name)

static const struct option_row rows[] = {
    {"--update-baseline", NULL, take_flag, FIELD(update)},
    {"--baseline", "folder", take_text, FIELD(baseline_path)},
    {"--case", "name", take_name, FIELD(selected)},
    {"--keep", "folder", take_text, FIELD(keep)},
    {"--json", NULL, take_flag, FIELD(json)},
    {"--junit", "file", take_text, FIELD(outputs[JUNIT].path)},
    {"--markdown", "file", take_text, FIELD(outputs[MARKDOWN].path)},
    {0},
};

static char *refuse_place(const struct night *night, const char *path)
{
    if (path && night->baseline_path && lies_within(path, night->baseline_path))
        return must_format("%s lies in the baseline; write it elsewhere", path);
    if (path && lies_within(path, night->suite_path))
        return must_format("%s is the suite; write elsewhere", path);
    return NULL;
}

/* Opened first, so that a bad path costs no night, and a night that is cut short does not leave
 * the last one's results. */
static char *open_outputs(struct night *night)
{
    struct results_file *outputs = night->outputs;
    char *problem = refuse_place(night, night->keep);

    for (int i = 0; !problem && i < OUTPUT_COUNT; i++)
        problem = refuse_place(night, outputs[i].path);
    if (!problem && outputs[JUNIT].path && outputs[MARKDOWN].path &&
        lies_within(outputs[JUNIT].path, outputs[MARKDOWN].path))
        problem = must_format("--junit and --markdown need a file each");
    if (!problem && night->keep)
        problem = make_folder(night->keep);
    for (int i = 0; !problem && i < OUTPUT_COUNT; i++) {
        const char *reason = NULL;

        outputs[i].file = outputs[i].path ? private_file_open(outputs[i].path, &reason) : NULL;
        if (reason)
            problem = must_format("cannot write %s: %s", outputs[i].path, reason);
    }
    return problem;
}

/* The last night's results must not pass for those of one that was refused. A suite that cannot be
 * read does not say where its baseline is, so then only what cannot be part of one is replaced. */
static void write_refusal(const struct night *night, const char *problem)
{
    for (const struct results_file *each = night->outputs; each < night->outputs + OUTPUT_COUNT;
         each++) {
        if (!each->path)
            continue;
        char *refusal = refuse_place(night, each->path);
        bool harmless = night->baseline_path ||
                        (access(each->path, F_OK) == 0 && fnmatch("*.json", each->path, 0) != 0);
        const char *reason;
        FILE *file = harmless && !refusal ? private_file_open(each->path, &reason) : NULL;

        if (file) {
            each->refuse(problem, file);
            fclose(file);
        }
        free(refusal);
    }
}

static char *prepare(struct night *night)
{
    if (!night->suite_path || !*night->suite_path)
        return must_format("give a suite; see phasediff check --help");
    char *problem = suite_read(night->suite_path, &night->suite);

    for (size_t i = 0; !problem && i < night->selected.count; i++)
        if (!suite_find(&night->suite, night->selected.items[i]))
            problem = must_format("%s has no case named '%s'", night->suite_path,
                                  night->selected.items[i]);
    if (!night->baseline_path)
        night->baseline_path = night->suite.baseline;
    if (!problem)
        problem = baseline_read(night->baseline_path, &night->baseline);
    if (problem)
        write_refusal(night, problem);
    else
        problem = open_outputs(night);
    return problem || night->keep ? problem : make_scratch_folder(&night->scratch);
}

static bool is_selected(const struct night *night, const char *name)
{
    for (size_t i = 0; i < night->selected.count; i++)
        if (strcmp(night->selected.items[i], name) == 0)
            return true;
    return night->selected.count == 0;
}

static void add_result(struct night *night, cJSON *result)
{
    json_put(night->results, NULL, result);
    if (!night->json)
        night_print_case(result, stdout);
}

static void run_case(struct night *night, const struct suite_case *each)
{
    char *folder = must_format("%s/%s", night->keep ? night->keep : night->scratch, each->name);
    char *label = must_format("[%zu/%zu] %s: ", (size_t)(each - night->suite.cases) + 1,
                              night->suite.case_count, each->name);
    double began = seconds_now();
    cJSON *seen = observe(each, folder, night->keep != NULL, label);

    if (seen) {
        cJSON *result = result_of(each, seen, member(night->baseline, each->name), night->update);
        bool kept = night->keep || status_of(result) > STATUS_NO_BASELINE;

        cJSON_SetNumberHelper(cJSON_GetObjectItemCaseSensitive(result, "seconds"),
                              round((seconds_now() - began) * 100) / 100);
        json_put(result, "recordings", kept ? json_text(folder) : cJSON_CreateNull());
        if (!kept)
            remove_tree(folder);
        set_member(night->baseline, each->name, copy_of(member(seen, "summary")));
        add_result(night, result);
    }
    cJSON_Delete(seen);
    free(label);
    free(folder);
}

static void run_cases(struct night *night)
{
    const struct suite *suite = &night->suite;

    for (size_t i = 0; i < suite->case_count && !interruption(); i++)
        if (is_selected(night, suite->cases[i].name))
            run_case(night, &suite->cases[i]);
    sort_keys(night->baseline);
    for (cJSON *old = night->baseline->child, *next; old && !interruption(); old = next) {
        next = old->next;
        if (!suite_find(suite, old->string) && is_selected(night, old->string)) {
            add_result(night, result_of_dropped(old->string, night->update));
            cJSON_Delete(cJSON_DetachItemViaPointer(night->baseline, old));
        }
    }
}

static int worst_exit(const cJSON *results)
{
    enum status worst = STATUS_PASSED;

    foreach (result, results)
        worst = status_of(result) > worst ? status_of(result) : worst;
    return status_exit(worst);
}

static cJSON *night_json(const struct night *night, int status)
{
    static const char *const outcomes[] = {
        [EXIT_MATCH] = "passed", [EXIT_DIVERGED] = "failed", [EXIT_TROUBLE] = "incomplete"};
    cJSON *object = cJSON_CreateObject();

    json_put(object, "schema", cJSON_CreateNumber(NIGHT_SCHEMA));
    json_put(object, "suite", json_text(night->suite_path));
    json_put(object, "baseline", json_text(night->baseline_path));
    json_put(object, "outcome", json_text(outcomes[status]));
    json_put(object, "exit_status", cJSON_CreateNumber(status));
    if (night->update)
        json_put(object, "baseline_updated", cJSON_CreateBool(status == EXIT_MATCH));
    cJSON *counts = json_put(object, "counts", cJSON_CreateObject());

    for (enum status each = 0; each < STATUS_COUNT; each++) {
        int count = 0;

        foreach (result, night->results)
            count += status_of(result) == each;
        json_put(counts, status_names[each], cJSON_CreateNumber(count));
    }
    json_put(object, "cases", copy_of(night->results));
    return object;
}

static int announce(struct night *night, int status)
{
    cJSON *object = night_json(night, status);

    for (struct results_file *each = night->outputs; each < night->outputs + OUTPUT_COUNT; each++) {
        if (!each->file)
            continue;
        each->write(object, each->file);
        if (fflush(each->file) != 0 || ferror(each->file))
            status = fail(must_format("cannot write %s: %s", each->path, strerror(errno)));
    }
    if (!night->json)
        night_print_total(object, stdout);
    char *text = json_print(object);

    if (!text)
        out_of_memory();
    if (night->json)
        puts(text);
    free(text);
    return status;
}

static int run_night(struct night *night)
{
    char *problem = NULL;

    night->results = cJSON_CreateArray();
    interrupts_defer();
    run_cases(night);
    int status = worst_exit(night->results);

    if (night->update && status == EXIT_MATCH && !interruption())
        problem = baseline_write(night->baseline_path, night->baseline);
    if (night->scratch && interruption())
        remove_tree(night->scratch);
    else if (night->scratch)
        rmdir(night->scratch);
    interrupts_resume();
    return announce(night, problem ? fail(problem) : status);
}

int check_command(int argc, char **argv)
{
    struct night night = {
        .outputs = {
            [JUNIT] = {.write = night_write_junit, .refuse = night_refuse_in_junit},
            [MARKDOWN] = {.write = night_write_markdown, .refuse = night_refuse_in_markdown}}};
    struct command_line line = {
        .name = "phasediff check",
        .help = help,
        .groups = {{rows, &night}},
        .take_operand = take_suite,
    };
    int status = command_line_read(&line, argc, argv);

    if (status == GO_ON) {
        char *problem = prepare(&night);

        status = problem ? fail(problem) : run_night(&night);
    }
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (night.outputs[i].file)
            fclose(night.outputs[i].file);
    cJSON_Delete(night.results);
    cJSON_Delete(night.baseline);
    suite_free(&night.suite);
    free(night.selected.items);
    free(night.scratch);
    return status;
}
