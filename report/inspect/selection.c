#include "report/inspect/selection.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/nearness.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

enum { NUMBERED_CRITERIA = BY_GRAPH + 1, CANDIDATES_SHOWN = 6 };

static const char *const nouns[CRITERION_COUNT] = {"operation", "step",  "replay", "graph",
                                                   "kernel",    "range", "kind"};

struct interval {
    uint64_t first;
    uint64_t last;
};

/* A filter, worked out for one report. */
struct sieve {
    const struct run *run;
    const struct filter *filter;
    struct interval intervals[NUMBERED_CRITERIA];
    bool *kernels;
    bool copies[OP_KIND_COUNT];
    bool *ranges; /* by a label's number: it or one around it fits */
    int kind;
};

static bool take_number(const char **text, uint64_t *number)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

bool parse_count(const char *text, uint64_t *count)
{
    return take_number(&text, count) && !*text;
}

static bool parse_interval(const char *text, struct interval *interval)
{
    if (!take_number(&text, &interval->first))
        return false;
    interval->last = *text ? UINT64_MAX : interval->first;
    if (*text == '-' && *++text && !take_number(&text, &interval->last))
        return false;
    return !*text && interval->first <= interval->last;
}

/* 0 where the operation has none. */
static uint64_t number_of(const struct run *run, const struct op *op, enum criterion criterion)
{
    if (criterion == BY_ID)
        return op_id(run, op);
    if (criterion == BY_STEP)
        return op->step;
    if (!in_graph(op))
        return 0;
    return criterion == BY_REPLAY ? op->replay : run->graphs[op->site->graph - 1].id;
}

static bool passes(const struct sieve *sieve, const struct op *op, enum criterion criterion)
{
    if (!sieve->filter->texts[criterion])
        return true;
    if (criterion == BY_NAME)
        return op_kind(op) == OP_KERNEL ? sieve->kernels[op->site->op.kernel]
                                        : sieve->copies[op_kind(op)];
    if (criterion == BY_RANGE)
        return sieve->ranges[op->site->label.range] ||
               sieve->ranges[launch_of(sieve->run, op)->label.range];
    if (criterion == BY_KIND)
        return (int)op_kind(op) == sieve->kind;
    uint64_t number = number_of(sieve->run, op, criterion);

    return number && number >= sieve->intervals[criterion].first &&
           number <= sieve->intervals[criterion].last;
}

/* A name that is pasted whole may hold brackets, which a glob would take for a set. */
static bool fits(const char *globs, const char *name)
{
    return strcmp(globs, name) == 0 || fits_globs(globs, name);
}

static void match_names(const struct subject *subject, const char *globs, struct sieve *sieve)
{
    const struct run *run = &subject->run;

    sieve->kernels = must_alloc(run->kernel_count, sizeof *sieve->kernels);
    for (uint32_t k = 0; k < run->kernel_count; k++)
        sieve->kernels[k] =
            fits(globs, run->kernel_names[k]) || fits(globs, subject->short_names[k]);
    for (int kind = OP_KERNEL + 1; kind < OP_KIND_COUNT; kind++) {
        struct site site = {.op.kind = kind};

        sieve->copies[kind] = fits(globs, op_name(run, &(struct op){.site = &site}));
    }
}

static void match_ranges(const struct labels *labels, const char *globs, struct sieve *sieve)
{
    sieve->ranges = must_alloc((size_t)labels->range_count + 1, sizeof *sieve->ranges);
    for (uint32_t i = 0; i < labels->range_count; i++) {
        char *path = range_path(labels, i + 1);

        sieve->ranges[i + 1] = sieve->ranges[labels->ranges[i].parent] ||
                               fits(globs, labels->ranges[i].name) || fits(globs, path);
        free(path);
    }
}

static char *prepare(const struct subject *subject, struct sieve *sieve)
{
    const char *const *texts = sieve->filter->texts;

    for (int i = 0; i < NUMBERED_CRITERIA; i++)
        if (texts[i] && !parse_interval(texts[i], &sieve->intervals[i]))
            return must_format("%ss are numbered from 1, as in 7, 7-9 or 7-, not '%s'", nouns[i],
                               texts[i]);
    sieve->kind = name_index(op_kind_names, OP_KIND_COUNT, texts[BY_KIND]);
    if (texts[BY_KIND] && sieve->kind < 0)
        return must_format("the kinds are kernel, upload, download, copy, memset and other, not "
                           "'%s'",
                           texts[BY_KIND]);
    if (texts[BY_NAME])
        match_names(subject, texts[BY_NAME], sieve);
    if (texts[BY_RANGE])
        match_ranges(&subject->run.labels, texts[BY_RANGE], sieve);
    return NULL;
}

static char *refuse_number(const struct sieve *sieve, enum criterion criterion)
{
    const struct run *run = sieve->run;
    struct interval wanted = sieve->intervals[criterion];
    struct interval all = {UINT64_MAX, 0};
    struct interval around = {0, UINT64_MAX};

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++) {
        uint64_t number = number_of(run, op, criterion);

        if (!number)
            continue;
        all = (struct interval){smaller(all.first, number), larger(all.last, number)};
        if (number < wanted.first)
            around.first = larger(around.first, number);
        else
            around.last = smaller(around.last, number);
    }
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    fprintf(out, "%s has no %s %s; ", run->path, nouns[criterion], sieve->filter->texts[criterion]);
    if (!all.last)
        fputs(criterion <= BY_STEP ? "it has no operation at all" : "it launches no graph", out);
    else if (around.first && around.last != UINT64_MAX)
        fprintf(out, "the nearest are %" PRIu64 " and %" PRIu64, around.first, around.last);
    else
        fprintf(out, "the nearest is %" PRIu64, around.first ? around.first : around.last);
    if (all.last > all.first)
        fprintf(out, ", of %" PRIu64 " to %" PRIu64, all.first, all.last);
    return text_end(&builder);
}

static char *refuse_name(const struct sieve *sieve, enum criterion criterion, char *const *names,
                         uint32_t count)
{
    const char *globs = sieve->filter->texts[criterion];
    char *nearest = nearest_names_text(globs, names, count);
    const char *none = criterion == BY_NAME
                           ? "it has no kernel"
                           : "it has no range, which NVTX or phaseshim.annotate would add";
    char *problem = must_format("no %s in %s fits '%s'; %s", nouns[criterion], sieve->run->path,
                                globs, nearest ? nearest : none);

    free(nearest);
    return problem;
}

/* Of the kernels and ranges that have an operation. */
static char *refuse_glob(const struct subject *subject, const struct sieve *sieve,
                         enum criterion criterion)
{
    const struct run *run = &subject->run;
    uint32_t total = criterion == BY_NAME ? run->kernel_count : run->labels.range_count;
    bool *used = must_alloc((size_t)total + 1, sizeof *used);
    char **names = NULL;
    uint32_t count = 0;

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
        if (criterion == BY_RANGE)
            used[op->site->label.range] = used[launch_of(run, op)->label.range] = true;
        else if (op_kind(op) == OP_KERNEL)
            used[op->site->op.kernel + 1] = true;
    for (uint32_t i = total; i-- > 0;) {
        if (!used[i + 1])
            continue;
        if (criterion == BY_RANGE)
            used[run->labels.ranges[i].parent] = true;
        *APPEND(names, count) =
            criterion == BY_NAME ? subject->short_names[i] : run->labels.ranges[i].name;
    }
    char *problem = refuse_name(sieve, criterion, names, count);

    free(used);
    free(names);
    return problem;
}

static char *sift(const struct subject *subject, const struct sieve *sieve,
                  struct selection *selection)
{
    const struct run *run = &subject->run;
    bool met[CRITERION_COUNT] = {0};

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++) {
        bool all = true;

        for (int i = 0; i < CRITERION_COUNT; i++) {
            bool passed = passes(sieve, op, i);

            met[i] |= passed;
            all &= passed;
        }
        if (all)
            *APPEND(selection->ops, selection->count) = op;
    }
    for (int i = 0; i < BY_KIND; i++)
        if (sieve->filter->texts[i] && !met[i])
            return i < NUMBERED_CRITERIA ? refuse_number(sieve, i) : refuse_glob(subject, sieve, i);
    return NULL;
}

char *select_operations(const struct subject *subject, const struct filter *filter,
                        struct selection *selection)
{
    struct sieve sieve = {.run = &subject->run, .filter = filter};
    char *problem = prepare(subject, &sieve);

    *selection = (struct selection){0};
    if (!problem)
        problem = sift(subject, &sieve, selection);
    free(sieve.kernels);
    free(sieve.ranges);
    return problem;
}

char *select_pairs(struct subjects subjects, const struct filter *filter,
                   struct selection *selection)
{
    struct filter own = *filter;
    struct filter of_partner = {.texts[BY_REPLAY] = own.texts[BY_REPLAY],
                                .texts[BY_GRAPH] = own.texts[BY_GRAPH]};
    struct selection nodes = {0};

    own.texts[BY_REPLAY] = own.texts[BY_GRAPH] = NULL;
    char *problem = select_operations(subjects.eager, &own, selection);

    if (problem || (!of_partner.texts[BY_REPLAY] && !of_partner.texts[BY_GRAPH]))
        return problem;
    problem = select_operations(subjects.replay, &of_partner, &nodes);
    bool *wanted = must_alloc(subjects.replay->run.op_count, sizeof *wanted);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < nodes.count; i++)
        wanted[nodes.ops[i] - subjects.replay->run.ops] = true;
    for (uint32_t i = 0; i < selection->count; i++)
        if (selection->ops[i]->partner != NO_OP && wanted[selection->ops[i]->partner])
            selection->ops[kept++] = selection->ops[i];
    selection->count = kept;
    free(wanted);
    free(nodes.ops);
    return problem;
}

static char *refuse_several(const struct subject *subject, struct selection selection)
{
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    fprintf(out, "%" PRIu32 " operations fit; narrow them with --step or --replay, or give an id:",
            selection.count);
    for (uint32_t i = 0; i < selection.count && i < CANDIDATES_SHOWN; i++)
        fprintf(out, "%s %" PRIu32 " (step %" PRIu64 ")", i ? "," : "",
                op_id(&subject->run, selection.ops[i]), selection.ops[i]->step);
    if (selection.count > CANDIDATES_SHOWN)
        fputs(", ...", out);
    return text_end(&builder);
}

char *select_one(const struct subject *subject, const struct filter *filter, const struct op **op)
{
    struct selection selection;
    char *problem = select_operations(subject, filter, &selection);

    if (!problem && selection.count == 0)
        problem = must_format("no operation of %s fits all of that at once; see phasediff list",
                              subject->run.path);
    else if (!problem && selection.count > 1)
        problem = refuse_several(subject, selection);
    else if (!problem)
        *op = selection.ops[0];
    free(selection.ops);
    return problem;
}
