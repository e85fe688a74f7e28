/* report/read/reader.c: opens a report and its values, or says exactly why not. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/read/alloc.h"
#include "report/read/decode.h"
#include "report/read/document.h"
#include "report/read/flow.h"
#include "report/read/skim.h"
#include "report/values_format.h"

#define RECORD_ONE "record one with PHASESHIM_OUTPUT=FILE LD_PRELOAD=libphaseshim.so"

static bool starts_with(const char *text, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(text, magic, strlen(magic)) == 0;
}

/* Goes by the file's start, which the window may have left. */
static char *refuse_foreign(struct run *run, const struct text_window *window)
{
    const char *path = run->path;
    const char *text = window->offset ? "{" : window->text;
    size_t size = window->offset ? 1 : window->size;

    run->foreign = true;
    if (strspn(text, " \t\r\n") == size)
        return must_format("%s is empty; " RECORD_ONE, path);
    if (starts_with(text, size, VALUES_MAGIC))
        return must_format("%s is a values file; give the report that lies beside it", path);
    if (starts_with(text, size, "\x1f\x8b") || starts_with(text, size, "\x28\xb5\x2f\xfd"))
        return must_format("%s is compressed; decompress it first", path);
    if (starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff") ||
        (size >= 2 && (memcmp(text, "{\0", 2) == 0 || memcmp(text, "\0{", 2) == 0)))
        return must_format("%s is UTF-16; convert it to UTF-8", path);
    return must_format("%s is not a phaseshim report; " RECORD_ONE, path);
}

/* The header is judged first: a newer report's records may well look damaged. */
static char *check_document(const struct document *document, const struct decoder *decoder,
                            const struct text_window *window)
{
    struct run *run = decoder->run;
    const char *format = cJSON_GetStringValue(member(document->header, "format"));
    struct fields fields = {0};

    if (!format || strcmp(format, REPORT_FORMAT) != 0)
        return refuse_foreign(run, window);
    uint64_t schema = field_count(&fields, document->header, "schema", MAX_COUNT);
    if (schema > REPORT_SCHEMA)
        return must_format("%s has schema %llu, and phasediff " PHASESHIM_VERSION
                           " reads up to schema %d; use a newer phasediff",
                           run->path, (unsigned long long)schema, REPORT_SCHEMA);
    if (document->status == DOCUMENT_MALFORMED)
        return must_format("%s is damaged at byte %zu, where it is not JSON; record it again",
                           run->path, document->stopped_at);

    run->cut = document->status == DOCUMENT_CUT;
    run->state =
        field_word(&fields, document->header, "state", report_state_names, STATE_COUNT, true);
    run->id = as_hex(&fields, member(member(document->header, "run"), "id"), "run");
    process_decode(&run->process, &fields, member(document->header, "run"));
    fields_require(&fields, schema > 0, "schema");
    fields_require(&fields, document->has_records, "records");
    if (fields.bad && run->cut)
        return must_format("%s is cut off inside its header; record it again", run->path);
    if (fields.bad)
        return must_format("%s is damaged: its \"%s\" is missing or wrong; record it again",
                           run->path, fields.bad);
    if (decoder->fields.bad)
        return must_format(
            "%s is damaged: the record at byte %zu has a bad \"%s\"; record it again", run->path,
            decoder->bad_offset, decoder->fields.bad);
    return NULL;
}

/* Beside the report, or else beside the file that it is a link to. */
static char *find_values(const char *report)
{
    char *path = must_format("%s" VALUES_SUFFIX, report);
    char *target = access(path, F_OK) == 0 ? NULL : realpath(report, NULL);
    char *linked = target ? must_format("%s" VALUES_SUFFIX, target) : NULL;
    bool follow = linked && access(linked, F_OK) == 0;

    free(target);
    free(follow ? path : linked);
    return follow ? linked : path;
}

static bool share_folder(const char *one, const char *other)
{
    size_t length = (size_t)(strrchr(one, '/') - one) + 1;

    return strncmp(one, other, length) == 0 && !strchr(other + length, '/');
}

/* A recording may come from elsewhere, and must not aim the reader at other files. */
static bool links_away(const char *values, const char *report)
{
    struct stat status;

    if (lstat(values, &status) != 0 || !S_ISLNK(status.st_mode))
        return false;
    char *real_values = realpath(values, NULL);
    char *real_report = realpath(report, NULL);
    bool away = real_values && real_report && !share_folder(real_values, real_report);

    free(real_values);
    free(real_report);
    return away;
}

static uint64_t last_blob(const struct run *run)
{
    uint64_t last = NO_BLOB;

    for (uint32_t i = 0; i < run->op_count; i++)
        for (uint32_t r = 0; r < region_count(&run->ops[i]); r++)
            last = larger(last, larger(run->ops[i].seen[r].before, run->ops[i].seen[r].after));
    return last;
}

static char *open_values(struct run *run)
{
    char *path = find_values(run->path);
    char *problem = NULL;

    if (links_away(path, run->path)) {
        problem = must_format("%s is a symbolic link that leaves its report's folder; put the file "
                              "itself beside %s",
                              path, run->path);
        free(path);
        return problem;
    }
    switch (values_open(path, run->id, &run->values)) {
    case VALUES_OPEN:
        /* Outputs with equal hashes are never loaded, so nothing else may notice. */
        if (!run->gap && !values_reach(run->values, last_blob(run)))
            run->gap = must_format("its values file is cut short");
        break;
    case VALUES_UNREADABLE:
        run->values_problem = must_format("cannot read %s: %s", path, strerror(errno));
        break;
    case VALUES_FOREIGN:
        problem = must_format("%s is not a phaseshim values file; record the run again", path);
        break;
    case VALUES_OF_ANOTHER_RUN:
        problem = must_format("%s belongs to another run than %s; keep each report with its values",
                              path, run->path);
        break;
    }
    free(path);
    return problem;
}

static char *decode_text(struct run *run, struct text_window *window, struct skim *skim)
{
    struct decoder decoder = {.run = run, .skim = skim};
    struct document document =
        document_read(window, (struct visitor){decode_record, skim ? skim_skips : NULL, &decoder});
    char *problem = check_document(&document, &decoder, window);

    run->report_bytes = window->offset + window->size;
    scope_decode(member(member(document.header, "run"), "settings"), &run->scope);
    cJSON_Delete(document.header);
    decoder_free(&decoder);
    tracing_settle(&run->tracing);
    return problem;
}

static struct gpu busiest_gpu(const struct run *run)
{
    struct gpu busiest = {.uuid = ""};
    struct index_map launches = {0};

    for (uint32_t i = 0; i < run->launch_count; i++)
        ++*index_map_at(&launches, run->launches[i].context);
    for (uint32_t i = 0; i < run->process.gpu_count; i++)
        if (i == 0 || index_map_get(&launches, run->process.gpus[i].context) >
                          index_map_get(&launches, busiest.context))
            busiest = run->process.gpus[i];
    index_map_free(&launches);
    return busiest;
}

/* Other JSON, such as a profiler's trace, would take many times its size to parse. */
static bool names_the_format(struct text_window *window)
{
    while (!strstr(window->text, REPORT_FORMAT)) {
        if (window->ended)
            return false;
        text_window_advance(window, 0);
    }
    return true;
}

static char *read_text(struct run *run, struct skim *skim)
{
    struct text_window window = text_window_open(run->path);
    char *problem =
        names_the_format(&window) ? decode_text(run, &window, skim) : refuse_foreign(run, &window);
    int error = window.error;

    text_window_close(&window);
    if (!error)
        return problem;
    free(problem);
    run->foreign = false;
    return must_format("cannot read %s: %s; %s", run->path, strerror(error),
                       error == EACCES ? "a report is readable by its owner alone"
                                       : "give the file that PHASESHIM_OUTPUT named");
}

static char *read_report(const char *path, struct run *run, struct skim *skim)
{
    *run = (struct run){.path = path};
    char *problem = read_text(run, skim);

    if (problem)
        return problem;
    phases_settle(&run->phases);
    run->gpu = busiest_gpu(run);
    problem = open_values(run);
    flow_trace(run);
    return problem;
}

char *run_read(const char *path, struct run *run)
{
    return read_report(path, run, NULL);
}

char *run_skim(const char *path, uint64_t id, uint32_t examples, struct run *run,
               const struct op **op)
{
    struct skim skim = {.wanted = id, .examples = examples};
    char *problem = read_report(path, run, &skim);

    *op =
        !problem && id - skim.skipped - 1 < run->op_count ? &run->ops[id - skim.skipped - 1] : NULL;
    index_map_free(&skim.kept);
    return problem;
}
