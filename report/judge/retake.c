#include "report/judge/retake.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* The shim's defaults and limits, as docs/recording.md gives them. */
#define DEFAULT_MAX_DIGEST (8 * MIB)
#define DEFAULT_RING (128 * MIB)
#define DEFAULT_DISK (4 * GIB)
#define LARGEST_RING (2 * GIB)
#define UPLOAD_VALUES_LIMIT (16 * KIB)
#define TINY_VALUES 256

struct size_text {
    char text[24];
};

/* Rounded up to a whole unit. */
static struct size_text size_text(uint64_t bytes)
{
    struct size_text size;
    unsigned shift = bytes >= 16 * GIB || bytes % GIB == 0   ? 30
                     : bytes >= 16 * MIB || bytes % MIB == 0 ? 20
                                                             : 10;

    snprintf(size.text, sizeof size.text, "%" PRIu64 "%c", (bytes + (1U << shift) - 1) >> shift,
             "KMG"[shift / 10 - 1]);
    return bytes ? size : (struct size_text){"0"};
}

static uint64_t rounded_size(uint64_t bytes)
{
    uint64_t unit = bytes >= 16 * MIB ? MIB : KIB;

    return (bytes + unit - 1) / unit * unit;
}

static void put_variable(FILE *out, const char *name, const char *value)
{
    fprintf(out, " PHASESHIM_%s='", name);
    for (; *value; value++)
        if (*value == '\'')
            fputs("'\\''", out);
        else
            fputc(*value, out);
    fputc('\'', out);
}

/* The words of the short name, with anything around and between them. */
static char *kernel_glob(const char *name)
{
    char *brief = short_name(name);
    char *glob = must_alloc(strlen(brief) + sizeof "**", 1);
    char *end = glob;

    *end++ = '*';
    for (const char *at = brief; *at; at++)
        if (isalnum((unsigned char)*at) || *at == '_')
            *end++ = *at;
        else if (end[-1] != '*')
            *end++ = '*';
    if (end[-1] != '*')
        *end = '*';
    free(brief);
    return glob;
}

static uint64_t probe_bytes(const struct op *op, uint64_t max_values, uint64_t max_digest)
{
    enum { ALIGNMENT = 64, FRAME_HEADER = 256 };
    uint64_t bytes = FRAME_HEADER;

    for (uint32_t r = 0; r < region_count(op); r++) {
        const struct region *region = op_region(op, r);
        struct snapshot snapshot = {SNAPSHOT_DIGESTS, region->size, region_chunking(region), NULL};

        if (region->size <= max_values)
            snapshot.form = SNAPSHOT_VALUES;
        if (region->size <= larger(max_values, max_digest))
            bytes += 2 * (snapshot_bytes(&snapshot) + ALIGNMENT);
    }
    return bytes;
}

/* One launch may fill a quarter of the ring, and values give way when half of it is taken. */
static uint64_t ring_needed(const struct run *run, struct retake retake, const char *glob)
{
    bool *selected = must_alloc(run->kernel_count, sizeof *selected);
    uint64_t bytes = 0;
    uint64_t most = 0;
    uint64_t step = 0;

    for (uint32_t k = 0; k < run->kernel_count; k++)
        selected[k] = fits_globs(glob, run->kernel_names[k]);
    for (const struct launch *launch = run->launches;
         launch < run->launches + run->launch_count && most < LARGEST_RING; launch++) {
        if (launch->ops.begin == launch->ops.end || launch->step > retake.last_step ||
            run->ops[launch->ops.end - 1].step < retake.first_step)
            continue;
        /* A program waits for each step's results, and the ring drains meanwhile. */
        bytes = launch->step == step ? bytes : 0;
        step = launch->step;
        for (const struct op *op = run->ops + launch->ops.begin; op < run->ops + launch->ops.end;
             op++)
            if (op_kind(op) != OP_KERNEL || selected[op->site->op.kernel])
                bytes +=
                    probe_bytes(op, retake.bytes,
                                smaller(larger(run->scope.max_digest, DEFAULT_MAX_DIGEST), GIB));
        most = larger(most, bytes);
    }
    free(selected);
    return smaller(larger(4 * most, run->dropped_launches ? 4 * run->scope.ring : 0), LARGEST_RING);
}

/* Nobody can send a signal at the same step again, but a program that arms itself does it anew,
 * and the window then counts from there. */
static void put_window(FILE *out, const struct run_scope *scope, struct retake retake)
{
    bool by_signal = scope->arm && strcmp(scope->arm, "api") != 0;
    uint64_t base = by_signal ? 0 : scope_armed_at(scope, retake.first_step);
    uint64_t skipped = base ? base - 1 : 0;
    bool rearms = !by_signal && scope_armed_at(scope, retake.last_step) != base;
    uint64_t first = rearms ? 1 : retake.first_step - skipped;
    uint64_t last = retake.last_step - skipped;

    fprintf(out, "PHASESHIM_STEPS=%" PRIu64, first);
    if (last > first)
        fprintf(out, "-%" PRIu64 "%s", last, scope->every > 1 ? " PHASESHIM_EVERY=1" : "");
    if (scope->arm)
        fprintf(out, " PHASESHIM_ARM=%s", base ? "api" : "start");
}

char *retake_variables(const struct run *run, struct retake retake)
{
    const struct run_scope *scope = &run->scope;
    char *glob = retake.kernel ? kernel_glob(retake.kernel) : must_format("*");
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    retake.bytes = rounded_size(smaller(larger(retake.bytes, 1), LARGEST_VALUES));
    uint64_t ring = ring_needed(run, retake, glob);

    fputs(RETAKE_START, out);
    put_window(out, scope, retake);
    if (retake.watch)
        fprintf(out, " PHASESHIM_WATCH=%" PRIu32, retake.watch);
    if (scope->ranges)
        put_variable(out, "RANGES", "");
    if (scope->graphs)
        put_variable(out, "GRAPHS", "");
    if (scope->step_kernel)
        put_variable(out, "STEP_KERNEL", scope->step_kernel);
    if (retake.kernel || scope->kernels)
        put_variable(out, "KERNELS", glob);
    fprintf(out, " PHASESHIM_MAX_VALUES=%s", size_text(retake.bytes).text);
    if (ring > smaller(scope->ring, DEFAULT_RING))
        fprintf(out, " PHASESHIM_RING=%s", size_text(larger(ring, DEFAULT_RING)).text);
    if (scope->disk < DEFAULT_DISK || 4 * run->report_bytes + ring > DEFAULT_DISK)
        fprintf(out, " PHASESHIM_DISK=%s",
                size_text(larger(4 * run->report_bytes + ring, DEFAULT_DISK)).text);
    free(glob);
    return text_end(&builder);
}

/* As the window counts it; 0 while that waits to be armed. */
static uint64_t counted_step(const struct run_scope *scope, uint64_t step)
{
    uint64_t armed_at = scope_armed_at(scope, step);

    return armed_at ? step - armed_at + 1 : 0;
}

static bool step_was_probed(const struct run_scope *scope, uint64_t step)
{
    uint64_t counted = counted_step(scope, step);

    return counted >= scope->first_step && counted <= scope->last_step &&
           (counted - scope->first_step) % scope->every == 0;
}

/* A graph is probed as a whole if any of its steps is. */
static bool launch_was_sampled(const struct run *run, const struct launch *launch)
{
    for (uint32_t i = launch->ops.begin; i < launch->ops.end; i++)
        if (step_was_probed(&run->scope, run->ops[i].step))
            return true;
    return false;
}

static char *why_not_sampled(const struct run_scope *scope, uint64_t step)
{
    uint64_t counted = counted_step(scope, step);

    if (!counted)
        return must_format("step %" PRIu64 " lies before the window of probed steps, which "
                           "PHASESHIM_ARM=%.20s had not opened",
                           step, scope->arm);
    if (counted < scope->first_step)
        return must_format("step %" PRIu64 " lies before the window of probed steps, which opens "
                           "at step %" PRIu64,
                           step, step - counted + scope->first_step);
    if (counted > scope->last_step)
        return must_format("step %" PRIu64 " lies after the window of probed steps, which closes "
                           "at step %" PRIu64,
                           step, step - counted + scope->last_step);
    return must_format("PHASESHIM_EVERY=%" PRIu64 " did not sample step %" PRIu64, scope->every,
                       step);
}

char *why_excluded(const struct run *run, const struct op *op)
{
    const struct run_scope *scope = &run->scope;
    const struct launch *launch = launch_of(run, op);

    if (op_kind(op) == OP_DOWNLOAD)
        return NULL;
    if (scope->level == SCOPE_TRACE)
        return must_format("PHASESHIM_LEVEL=trace probes nothing");
    if (!launch_was_sampled(run, launch))
        return why_not_sampled(scope, op->step);
    if (in_graph(op) && scope->graphs &&
        !fits_spans(scope->graphs, run->graphs[op->site->graph - 1].id))
        return must_format("PHASESHIM_GRAPHS did not select its graph");
    if (scope->ranges && !range_fits(&run->labels, op->site->label.range, scope->ranges) &&
        !range_fits(&run->labels, launch->label.range, scope->ranges))
        return must_format("PHASESHIM_RANGES did not select a range that it lies in");
    if (op_kind(op) == OP_KERNEL && scope->kernels && !fits_globs(scope->kernels, op_name(run, op)))
        return must_format("PHASESHIM_KERNELS did not select this kernel");
    return NULL;
}

/* What no variable changes, with its own advice. */
static char *why_impossible(const struct run *run, const struct op *op)
{
    const char *obstacle = in_graph(op) ? run->graphs[op->site->graph - 1].obstacle : NULL;

    if (op->probed && run->values_problem)
        return must_format("%s; keep the .values file beside its report, under the same name",
                           run->values_problem);
    if (obstacle && op_kind(op) != OP_DOWNLOAD && (!op->probed || op->around))
        return must_format("its graph can be probed only around the whole launch (%s); take it "
                           "from the eager run",
                           obstacle);
    if (launch_of(run, op)->late && !op->probed)
        return must_format(
            "its launch bypassed the hooks; take it from an operation that reads it");
    if (!region_count(op) && op->site->op.incomplete)
        return must_format("the memory that it touches is not known; take it from an operation "
                           "that reads it");
    return NULL;
}

/* Takes over `reason`. */
static char *with_retake(char *reason, const struct run *run, const struct op *op, uint64_t bytes)
{
    struct retake retake = {op->step, op->step, bytes, 0,
                            op_kind(op) == OP_KERNEL ? op_name(run, op) : NULL};
    char *variables = retake_variables(run, retake);
    char *text = bytes > LARGEST_VALUES
                     ? must_format("%s; no run keeps more than %s of one tensor", reason,
                                   size_text(LARGEST_VALUES).text)
                     : must_format("%s; record again with %s", reason, variables);

    free(variables);
    free(reason);
    return text;
}

static char *why_lost(const struct run *run, const struct op *op)
{
    const struct launch *launch = launch_of(run, op);

    if (launch->dropped)
        return must_format("its probes were dropped, as happens when the ring is full");
    if (launch->unfinished)
        return must_format("its probes never finished, as after a device fault");
    if (run->cut && op->launch + 1 == run->launch_count && !op->probed)
        return must_format("the report is cut off there");
    return why_excluded(run, op);
}

/* Blobs are appended in order, so the last one so far shows how long the file was. */
static bool disk_was_half_full(const struct run *run, const struct op *until)
{
    uint64_t last = 0;

    for (const struct op *op = run->ops; op <= until; op++)
        for (uint32_t r = 0; r < region_count(op); r++)
            last = larger(last, larger(op->seen[r].before, op->seen[r].after));
    return last + run->report_bytes >= run->scope.disk / 2;
}

static char *why_only_digests(const struct run *run, const struct op *op, uint64_t size)
{
    const struct run_scope *scope = &run->scope;
    bool download = op_kind(op) == OP_DOWNLOAD;

    if (scope->level != SCOPE_VALUES && !download && size > TINY_VALUES)
        return must_format("PHASESHIM_LEVEL=%s keeps no values", scope_level_names[scope->level]);
    if (size > TINY_VALUES && (download ? !scope->max_values : size > scope->max_values))
        return must_format("its %" PRIu64 " bytes exceed PHASESHIM_MAX_VALUES=%s", size,
                           size_text(scope->max_values).text);
    if (!download && disk_was_half_full(run, op))
        return must_format("the files had reached half of PHASESHIM_DISK=%s",
                           size_text(scope->disk).text);
    return must_format("the ring was too full for values, at PHASESHIM_RING=%s",
                       size_text(scope->ring).text);
}

static char *why_no_snapshot(const struct run *run, const struct op *op, uint64_t size)
{
    char *reason = why_lost(run, op);

    if (reason)
        return reason;
    if (size > run->scope.max_digest &&
        (size > run->scope.max_values || run->scope.level != SCOPE_VALUES))
        return must_format("its %" PRIu64 " bytes exceed PHASESHIM_MAX_DIGEST=%s", size,
                           size_text(run->scope.max_digest).text);
    if (op_kind(op) == OP_UPLOAD && !in_graph(op))
        return why_only_digests(run, op, size);
    return must_format("no probe read it: the launch outgrew PHASESHIM_RING=%s, or the memory is "
                       "another device's",
                       size_text(run->scope.ring).text);
}

char *why_not_kept(const struct run *run, const struct op *op, uint32_t region, uint64_t blob)
{
    uint64_t size = op_region(op, region)->size;
    char *reason = why_impossible(run, op);

    if (reason)
        return reason;
    if (op->seen[region].rests)
        return with_retake(
            must_format("it had long been unchanged, so it was not probed in this step"), run, op,
            size);
    if (!blob && launch_of(run, op)->late)
        return must_format(
            "its launch bypassed the hooks, so it was probed only afterwards; take it "
            "from the operation that wrote it");
    if (blob && values_form(run->values, blob) != SNAPSHOT_DIGESTS)
        return must_format("%s" VALUES_SUFFIX " is damaged or cut short; copy it again", run->path);
    if (op_kind(op) == OP_UPLOAD && !in_graph(op) && size > UPLOAD_VALUES_LIMIT)
        return must_format("an upload of more than %s is only hashed; take it as an input of the "
                           "kernel that reads it",
                           size_text(UPLOAD_VALUES_LIMIT).text);
    return with_retake(blob ? why_only_digests(run, op, size) : why_no_snapshot(run, op, size), run,
                       op, size);
}

/* A weight is seldom what the user is after, and would crowd the ring. */
static uint64_t largest_likely_output(const struct run *run, const struct op *op)
{
    uint64_t largest = 0;

    for (uint32_t r = 0; r < region_count(op); r++) {
        uint32_t writer = op->seen[r].writer;
        uint64_t size = op_region(op, r)->size;
        bool uploaded =
            op_kind(op) == OP_KERNEL && writer != NO_OP && op_kind(&run->ops[writer]) == OP_UPLOAD;

        if (size <= (uploaded ? DEFAULT_MAX_DIGEST : LARGEST_VALUES))
            largest = larger(largest, size);
    }
    return largest;
}

char *why_unprobed(const struct run *run, const struct op *op)
{
    char *reason = why_impossible(run, op);
    uint64_t size = largest_likely_output(run, op);

    return reason ? reason : with_retake(why_no_snapshot(run, op, size), run, op, size);
}
