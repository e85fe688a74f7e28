/* report/read/reader.c: opens a report and its values, or says exactly why not. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/input_limits.h"
#include "report/read/alloc.h"
#include "report/read/decode.h"
#include "report/read/document.h"
#include "report/read/flow.h"
#include "report/read/skim.h"
#include "report/read/values_place.h"
#include "report/text_form.h"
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
    const char *refusal = text_refuse_form(text, size);

    /* In a folder, what may be a report in another form must not be left out. */
    run->foreign = !refusal || !strstr(basename(path), ".json");
    if (strspn(text, WHITESPACE) == size)
        return must_format("%s is empty; " RECORD_ONE, path);
    if (starts_with(text, size, VALUES_MAGIC))
        return must_format("%s is a values file; give the report that lies beside it", path);
    if (refusal)
        return must_format("%s %s", path, refusal);
    return must_format("%s is not a phaseshim report; " RECORD_ONE, path);
}

static char *refuse_excess(const struct document *document, const struct decoder *decoder)
{
    const char *path = decoder->run->path;

    if (decoder->too_many_ops)
        return must_format("%s has more than %d operations; record a shorter run", path, MAX_OPS);
    if (document->status == DOCUMENT_TOO_DEEP)
        return must_format("%s nests more than %d deep after byte %zu; record it again", path,
                           MAX_JSON_DEPTH, document->stopped_at);
    if (document->status == DOCUMENT_TOO_LONG)
        return must_format(
            "%s has a record or a header of more than %d MiB at byte %zu, or is damaged there; "
            "record it again",
            path, MAX_RECORD_MIB, document->stopped_at);
    return NULL;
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
    char *excess = refuse_excess(document, decoder);

    if (excess)
        return excess;
    run->cut =
        document->status == DOCUMENT_CUT || unpacker_state(window->file)->fault == UNPACKER_CUT;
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
    const char *path = run->values_path = values_find(run->path);
    char *reason = NULL;
    char *problem = NULL;

    if (values_link_away(path, run->path))
        return must_format("%s is a symbolic link that leaves its report's folder; put the file "
                           "itself beside %s",
                           path, run->path);
    switch (values_open(path, run->id, &run->values, &reason)) {
    case VALUES_OPEN:
        /* Outputs with equal hashes are never loaded, so nothing else may notice. */
        if (!run->gap && !values_reach(run->values, last_blob(run)))
            run->gap = must_format("its values file is cut short");
        break;
    case VALUES_UNREADABLE:
        run->values_problem = must_format("cannot read %s: %s", path, reason);
        break;
    case VALUES_REFUSED:
        problem = must_format("%s %s", path, reason);
        break;
    case VALUES_OF_ANOTHER_RUN:
        problem = must_format("%s belongs to another run than %s; keep each report with its values",
                              path, run->path);
        break;
    }
    free(reason);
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

/* Other JSON, such as a profiler's trace, would take many times its size to parse. With its keys in
 * another order, a report may name its format only after its records. */
static bool may_be_report(struct text_window *window)
{
    while (!strstr(window->text, REPORT_FORMAT) && !strstr(window->text, "\"records\"")) {
        if (window->ended || window->size > MAX_RECORD_MIB << 20)
            return false;
        text_window_advance(window, 0);
    }
    return true;
}

static char *refuse_unreadable(const char *path, int error)
{
    return must_format("cannot read %s: %s; %s", path, strerror(error),
                       error == EACCES ? "a report is readable by its owner alone"
                                       : "give the file that PHASESHIM_OUTPUT named");
}

/* A compressed report that is cut short is read as far as it goes, like a plain one. */
static char *refuse_file(const struct run *run, const struct text_window *window)
{
    if (!window->file)
        return refuse_unreadable(run->path, window->open_error);
    const struct unpacker_state *state = unpacker_state(window->file);

    if (state->fault == UNPACKER_UNREADABLE)
        return refuse_unreadable(run->path, state->error);
    if (!state->fault || (state->fault == UNPACKER_CUT && !run->foreign))
        return NULL;
    return must_format("cannot read %s: %s; %s", run->path, state->reason,
                       state->fault == UNPACKER_TOO_LARGE ? "if it is a report, unpack it first"
                                                          : "copy it again");
}

static char *read_text(struct run *run, struct skim *skim)
{
    struct text_window window = text_window_open(run->path);
    char *problem =
        may_be_report(&window) ? decode_text(run, &window, skim) : refuse_foreign(run, &window);
    char *refusal = refuse_file(run, &window);

    text_window_close(&window);
    if (!refusal)
        return problem;
    free(problem);
    run->foreign = false;
    return refusal;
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
