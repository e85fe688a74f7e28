#include "report/gate/suite.h"

#include <float.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "manifest/listing.h"
#include "report/gate/allow.h"
#include "report/gate/files.h"
#include "report/gate/form.h"
#include "report/gate/members.h"
#include "report/input_limits.h"
#include "report/unpacker.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define SETTING_KEYS                                                                               \
    "env cwd time_limit trace eager_twice rtol atol dtype error_factor error_floor coverage_drop"

enum { SUITE_SCHEMA = 1, LONGEST_NAME = 100, DEFAULT_TIME_LIMIT = 600 };

static const struct margins default_margins = {
    .error_factor = 10, .error_floor = 1e-6, .coverage_drop = 0.02};

bool is_case_name(const char *name)
{
    size_t length = strlen(name);

    return length <= LONGEST_NAME && strspn(name, LETTERS_AND_DIGITS) > 0 &&
           strspn(name, LETTERS_AND_DIGITS "._-") == length;
}

const struct suite_case *suite_find(const struct suite *suite, const char *name)
{
    for (size_t i = 0; i < suite->case_count; i++)
        if (strcmp(suite->cases[i].name, name) == 0)
            return &suite->cases[i];
    return NULL;
}

static char *beside_suite(const struct suite *suite, const char *path)
{
    const char *slash = *path == '/' ? NULL : strrchr(suite->path, '/');

    return must_format("%.*s%s", slash ? (int)(slash + 1 - suite->path) : 0, suite->path, path);
}

static void add_variables(struct json_source *source, const cJSON *table, struct suite_case *each)
{
    size_t count = 0;

    if (cJSON_GetArraySize(table) > MAX_VARIABLES) {
        json_source_refuse(source, table, "\"env\" has more than %d variables", MAX_VARIABLES);
        return;
    }
    while (each->variables && each->variables[count])
        count++;
    foreach (item, form_table(source, table)) {
        const char *name = item->string;

        if (!*name || strchr(name, '='))
            json_source_refuse(source, item, "\"%.80s\" is no name for a variable", name);
        else if (strcmp(name, "PHASESHIM_OUTPUT") == 0)
            json_source_refuse(source, item, "PHASESHIM_OUTPUT is set for each run; use --keep");
        else if (!cJSON_IsString(item))
            json_source_refuse(source, item, "\"%.80s\" must be a text in quotes", name);
        char **grown = must_alloc(count + 2, sizeof *grown);

        for (size_t i = 0; i < count; i++)
            grown[i] = each->variables[i];
        grown[count++] = must_format("%s=%s", name, text_at(table, name));
        free(each->variables);
        each->job.recording.variables = each->variables = grown;
    }
}

static void add_dtype(struct json_source *source, const cJSON *item, struct dtype_rules *rules)
{
    const char *text = form_text(source, item);
    char *problem = text ? dtype_rules_add(rules, text) : NULL;

    if (problem)
        json_source_refuse(source, item, "%s", problem);
    free(problem);
}

static void read_comparison(struct json_source *source, const cJSON *object,
                            struct judging_options *options)
{
    struct tolerance *tolerance = &options->tolerance;
    const cJSON *dtype = member(object, "dtype");

    tolerance->relative_given |= member(object, "rtol") != NULL;
    tolerance->relative =
        form_number(source, member(object, "rtol"), 0, DBL_MAX, tolerance->relative);
    tolerance->absolute =
        form_number(source, member(object, "atol"), 0, DBL_MAX, tolerance->absolute);
    if (!cJSON_IsArray(dtype))
        add_dtype(source, dtype, &options->dtypes);
    else
        foreach (item, dtype)
            add_dtype(source, item, &options->dtypes);
}

/* What `object` leaves out stays as it is, so a case's own settings go on top of the defaults. */
static void read_settings(struct suite *suite, const cJSON *object, struct suite_case *each)
{
    struct json_source *source = &suite->source;
    struct recording_options *recording = &each->job.recording;
    struct margins *margins = &each->margins;
    const char *folder = form_text(source, member(object, "cwd"));

    if (folder) {
        free(each->folder);
        recording->folder = each->folder = beside_suite(suite, folder);
        if (!is_folder(each->folder))
            json_source_refuse(source, member(object, "cwd"), "%.200s is no folder", each->folder);
    }
    add_variables(source, member(object, "env"), each);
    recording->time_limit =
        form_number(source, member(object, "time_limit"), 0.1, DBL_MAX, recording->time_limit);
    each->job.no_trace = !form_flag(source, member(object, "trace"), !each->job.no_trace);
    each->job.eager_twice =
        form_flag(source, member(object, "eager_twice"), each->job.eager_twice) && each->job.eager;
    read_comparison(source, object, &each->job.judging);
    margins->error_factor =
        form_number(source, member(object, "error_factor"), 1, DBL_MAX, margins->error_factor);
    margins->error_floor =
        form_number(source, member(object, "error_floor"), 0, DBL_MAX, margins->error_floor);
    margins->coverage_drop =
        form_number(source, member(object, "coverage_drop"), 0, 1, margins->coverage_drop);
}

static void read_server(struct json_source *source, const cJSON *server,
                        struct recording_options *options)
{
    if (!server || !json_source_check_keys(source, server, "a server",
                                           "client ready ready_port ready_text arm"))
        return;
    options->client = form_text(source, form_require(source, server, "client"));
    options->ready = form_text(source, member(server, "ready"));
    options->ready_text = form_text(source, member(server, "ready_text"));
    options->ready_port = (uint16_t)form_count(source, member(server, "ready_port"), 1, UINT16_MAX);
    options->arm = form_text(source, member(server, "arm"));
    if (options->arm && refuse_arm(options->arm))
        json_source_refuse(source, member(server, "arm"), "\"arm\" %s", refuse_arm(options->arm));
    if (!!options->ready + !!options->ready_text + !!options->ready_port != 1)
        json_source_refuse(source, server,
                           "a server needs exactly one of \"ready\", \"ready_port\" and "
                           "\"ready_text\"");
}

/* Names that differ in case alone would be one file in a checkout on another system. */
static const char *read_name(struct suite *suite, const cJSON *object)
{
    struct json_source *source = &suite->source;
    const cJSON *item = form_require(source, object, "name");
    const char *name = form_text(source, item);

    if (name && !is_case_name(name))
        json_source_refuse(source, item,
                           "the name \"%.100s\" must start with a letter or digit, and have up to "
                           "%d of those, '.', '_' and '-'",
                           name, LONGEST_NAME);
    for (size_t i = 0; name && i < suite->case_count; i++)
        if (strcasecmp(suite->cases[i].name, name) == 0)
            json_source_refuse(source, item, "two cases are named \"%.100s\"", name);
    return name ? name : "";
}

static void read_case(struct suite *suite, const cJSON *object, const cJSON *defaults)
{
    struct json_source *source = &suite->source;

    if (!json_source_check_keys(source, object, "a case",
                                "name eager replay server allow " SETTING_KEYS))
        return;
    const char *name = read_name(suite, object);
    struct suite_case *each = APPEND(suite->cases, suite->case_count);
    struct job *job = &each->job;

    each->name = name;
    each->margins = default_margins;
    job->recording.time_limit = DEFAULT_TIME_LIMIT;
    job->recording.folder = each->folder = parent_folder(suite->path);
    job->eager = form_text(source, member(object, "eager"));
    job->replay = form_text(source, form_require(source, object, "replay"));
    if (job->eager && job->replay && strcmp(job->eager, job->replay) == 0)
        json_source_refuse(source, member(object, "replay"),
                           "\"eager\" and \"replay\" are the same command, so they would agree");
    read_settings(suite, defaults, each);
    read_settings(suite, object, each);
    read_server(source, member(object, "server"), &job->recording);
    each->allow = form_list(source, member(object, "allow"));
    foreach (entry, each->allow)
        allow_check_entry(source, entry);
}

static bool goes_through_link(char *path, size_t from)
{
    struct stat status;
    bool linked = false;

    for (char *at = path + from; !linked && *at++;)
        if (!*at || *at == '/') {
            char kept = *at;

            *at = '\0';
            linked = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
            *at = kept;
        }
    return linked;
}

/* An update replaces this folder, so a suite from elsewhere must not be able to aim it. */
static void read_baseline_path(struct suite *suite)
{
    struct json_source *source = &suite->source;
    const cJSON *item = member(source->root, "baseline");
    const char *given = form_text(source, item);
    const char *name = strrchr(suite->path, '/') ? strrchr(suite->path, '/') + 1 : suite->path;
    const char *dot = memrchr(name, '.', unpacked_name_length(name));
    int stem = (int)(dot && dot > name ? (size_t)(dot - name) : unpacked_name_length(name));

    if (given && strncmp(given, "./", 2) == 0)
        given += 2;
    char *path = given ? must_format("%s", given) : must_format("%.*s.baseline", stem, name);

    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    const char *refusal = listing_refuse_path(path);

    suite->baseline = beside_suite(suite, path);
    if (!refusal && goes_through_link(suite->baseline, strlen(suite->baseline) - strlen(path)))
        refusal = "goes through a symbolic link, which may leave its folder";
    if (refusal)
        json_source_refuse(source, item ? item : source->root,
                           "the baseline %.200s %s; to keep it elsewhere, give --baseline", path,
                           refusal);
    free(path);
}

char *suite_read(const char *path, struct suite *suite)
{
    struct json_source *source = &suite->source;

    *suite = (struct suite){.path = path};
    json_source_read(path, source);
    if (!form_open(source, "a suite", SUITE_SCHEMA, "schema baseline defaults cases"))
        return form_problem(source, path);
    const cJSON *defaults = member(source->root, "defaults");
    const cJSON *cases = form_list(source, form_require(source, source->root, "cases"));

    read_baseline_path(suite);
    if (defaults && !json_source_check_keys(source, defaults, "\"defaults\"", SETTING_KEYS))
        defaults = NULL;
    if (cases && !cases->child)
        json_source_refuse(source, cases, "\"cases\" is empty, so nothing would be checked");
    if (cJSON_GetArraySize(cases) > MAX_CASES)
        json_source_refuse(source, cases, "there are more than %d cases; split the suite",
                           MAX_CASES);
    foreach (object, cases)
        if (form_is_good(source))
            read_case(suite, object, defaults);
    return form_problem(source, path);
}

void suite_free(struct suite *suite)
{
    for (size_t i = 0; i < suite->case_count; i++) {
        for (char **variable = suite->cases[i].variables; variable && *variable; variable++)
            free(*variable);
        free(suite->cases[i].variables);
        free(suite->cases[i].folder);
    }
    free(suite->cases);
    free(suite->baseline);
    json_source_free(&suite->source);
}
