#include "report/doctor/doctor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/doctor/checkup.h"
#include "report/doctor/home.h"
#include "report/gate/command_line.h"
#include "report/gate/files.h"
#include "report/gate/interrupt.h"
#include "report/json.h"
#include "report/read/alloc.h"
#include "report/render/layout.h"

enum { DOCTOR_SCHEMA = 1, DEFAULT_TIME_LIMIT = 120, ANY = -1 };

static const char doctor_help[] =
    "Usage: phasediff doctor [OPTION]...\n"
    "Check the installation against its manifest, then the driver, the GPUs, CUPTI and the\n"
    "PyTorch adapter. Run a small graph with a planted bug through the shim. Say what to fix.\n"
    "\n"
    "Options:\n"
    "  --python PROGRAM      the Python whose PyTorch is checked (default: python on the PATH)\n"
    "  --time-limit SECONDS  for each program that it runs (default 120)\n"
    "  --json                print the results as one JSON object\n"
    "  --help                print this text\n"
    "\n"
    "Exit status: 0 ready, 1 a problem was found, 2 an error.\n";

static const char where_help[] = "Usage: phasediff where\n"
                                 "Print the path of this installation's shim, as in:\n"
                                 "  LD_PRELOAD=$(phasediff where) python serve.py\n";

static const char *const topic_names[TOPIC_COUNT] = {"files", "driver",  "gpu",
                                                     "cupti", "pytorch", "trial"};
static const char *const health_names[HEALTH_COUNT] = {"ok", "skipped", "warning", "problem"};

struct options {
    const char *python;
    double time_limit;
    bool json;
};

static const struct option_row option_rows[] = {
    {"--python", "program", take_text, offsetof(struct options, python), 0},
    {"--time-limit", "number", take_number, offsetof(struct options, time_limit), 0},
    {"--json", NULL, take_flag, offsetof(struct options, json), 0},
    {0},
};

static char *refuse_operand(void *target, const char *word)
{
    (void)target;
    return must_format("'%s' is not an option, and this command takes nothing else", word);
}

/* The user's own settings, such as a window of steps, could hide the planted bug. */
static void forget_settings(void)
{
    for (char **variable = environ; *variable;) {
        char *name = must_format("%.*s", (int)strcspn(*variable, "="), *variable);
        bool ours = strncmp(name, "PHASESHIM_", strlen("PHASESHIM_")) == 0 && getenv(name);

        variable = ours && unsetenv(name) == 0 ? environ : variable + 1;
        free(name);
    }
}

static size_t count_results(const struct checkup *checkup, int topic, int health)
{
    size_t count = 0;

    for (size_t i = 0; i < checkup->result_count; i++)
        count += (topic == ANY || (int)checkup->results[i].topic == topic) &&
                 (health == ANY || (int)checkup->results[i].health == health);
    return count;
}

static void run_checks(struct checkup *checkup)
{
    if (check_files(checkup) && check_driver_and_gpus(checkup)) {
        check_trial(checkup);
        check_pytorch(checkup);
        check_cupti(checkup);
    }
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        if (!count_results(checkup, topic, ANY))
            checkup_note(checkup, topic, HEALTH_SKIPPED,
                         must_format("a problem keeps this from being checked"), NULL);
}

/* A run of results with the same fix gives it once, at its end. */
static bool shares_fix_with_next(const struct checkup *checkup, size_t index)
{
    const struct result *result = &checkup->results[index];

    return index + 1 < checkup->result_count && result[1].topic == result->topic && result[1].fix &&
           strcmp(result[1].fix, result->fix) == 0;
}

static void print_text(const struct checkup *checkup)
{
    size_t problems = count_results(checkup, ANY, HEALTH_PROBLEM);
    size_t warnings = count_results(checkup, ANY, HEALTH_WARNING);

    if (problems)
        printf("not ready: %zu problem%s", problems, plural(problems));
    else
        printf("ready: phaseshim works on this machine");
    if (warnings)
        printf(", with %zu warning%s", warnings, plural(warnings));
    putchar('\n');
    for (size_t i = 0; i < checkup->result_count; i++) {
        const struct result *result = &checkup->results[i];

        print_item(stdout, topic_names[result->topic],
                   must_format("%s: %s", health_names[result->health], result->text));
        if (result->fix && !shares_fix_with_next(checkup, i))
            print_item(stdout, "  fix", must_format("%s", result->fix));
    }
}

static void print_json(const struct checkup *checkup)
{
    cJSON *object = cJSON_CreateObject();

    json_put(object, "schema", json_count(DOCTOR_SCHEMA));
    json_put(object, "ready", cJSON_CreateBool(!count_results(checkup, ANY, HEALTH_PROBLEM)));
    json_put(object, "home", json_text(checkup->home));
    cJSON *checks = json_put(object, "checks", cJSON_CreateArray());

    for (size_t i = 0; i < checkup->result_count; i++) {
        const struct result *result = &checkup->results[i];
        cJSON *check = json_put(checks, NULL, cJSON_CreateObject());

        json_put(check, "check", json_text(topic_names[result->topic]));
        json_put(check, "state", json_text(health_names[result->health]));
        json_put(check, "text", json_text(result->text));
        if (result->fix)
            json_put(check, "fix", json_text(result->fix));
    }
    char *text = json_print(object);

    if (!text)
        out_of_memory();
    puts(text);
    free(text);
}

/* They were noted in the order in which they could be run. */
static void sort_results(struct checkup *checkup)
{
    struct result *sorted = must_alloc(checkup->result_count, sizeof *sorted);
    size_t count = 0;

    for (enum topic topic = 0; topic <= TOPIC_TRIAL; topic++)
        for (size_t i = 0; i < checkup->result_count; i++)
            if (checkup->results[i].topic == topic)
                sorted[count++] = checkup->results[i];
    memcpy(checkup->results, sorted, count * sizeof *sorted);
    free(sorted);
}

static void checkup_free(struct checkup *checkup)
{
    for (size_t i = 0; i < checkup->result_count; i++) {
        free(checkup->results[i].text);
        free(checkup->results[i].fix);
    }
    free(checkup->results);
    free(checkup->cupti);
    manifest_free(&checkup->manifest);
    free(checkup->scratch);
    free(checkup->home);
}

static int examine_and_tell(struct checkup *checkup, bool json)
{
    run_checks(checkup);
    remove_tree(checkup->scratch);
    interrupts_resume();
    sort_results(checkup);
    if (json)
        print_json(checkup);
    else
        print_text(checkup);
    return count_results(checkup, ANY, HEALTH_PROBLEM) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int doctor_command(int argc, char **argv)
{
    struct options options = {.time_limit = DEFAULT_TIME_LIMIT};
    struct command_line line = {
        .name = "phasediff doctor",
        .help = doctor_help,
        .groups = {{option_rows, &options}},
        .take_operand = refuse_operand,
    };
    int status = command_line_read(&line, argc, argv);

    if (status != GO_ON)
        return status;
    struct checkup checkup = {
        .python = options.python, .time_limit = options.time_limit, .gpu = -1};
    char *problem = find_home(&checkup.home);

    forget_settings();
    interrupts_defer();
    if (!problem)
        problem = make_scratch_folder(&checkup.scratch);
    status = problem ? fail(problem) : examine_and_tell(&checkup, options.json);
    checkup_free(&checkup);
    return status;
}

int where_command(int argc, char **argv)
{
    struct command_line line = {
        .name = "phasediff where",
        .help = where_help,
        .take_operand = refuse_operand,
    };
    int status = command_line_read(&line, argc, argv);
    char *shim;

    if (status != GO_ON)
        return status;
    char *problem = find_shim(&shim);

    if (problem)
        return fail(problem);
    puts(shim);
    free(shim);
    return EXIT_SUCCESS;
}
