#include "report/judge/second_eager.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/excuses.h"
#include "report/judge/gaps.h"
#include "report/judge/lanes.h"
#include "report/judge/notes.h"
#include "report/judge/roster.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

#define RECORD_AGAIN "record the eager command once more, with the same settings, seed and requests"

/* Takes over `cause`. */
static char *unfit(const char *path, char *cause, const char *advice)
{
    char *problem = must_format("--noise %s is unfit: %s; %s", path, cause, advice);

    free(cause);
    return problem;
}

static char *unfit_by(const char *path, struct obstacle obstacle)
{
    char *problem = unfit(path, obstacle.reason, obstacle.advice);

    free(obstacle.advice);
    return problem;
}

static char *check_request(const struct second_eager *second, bool alone, bool of_folders)
{
    if (alone)
        return must_format("--noise measures an eager run against a second one, so it needs both "
                           "EAGER.json and REPLAY.json");
    if (second->tolerance.relative_given)
        return must_format("--noise and --rtol both set the tolerance; give one of them");
    if (is_folder(second->path) != of_folders)
        return must_format("--noise %s is %s folder; give three reports or three folders",
                           second->path, of_folders ? "not a" : "a");
    return NULL;
}

static char *check_recording(const struct run *eager, const struct run *second)
{
    struct obstacle gap = gap_in_values(second);

    if (!gap.reason)
        gap = gap_in_recording(second);
    if (gap.reason)
        return unfit_by(second->path, gap);
    if (second->replays)
        return unfit(second->path, must_format("it launches graphs, whose errors are no noise"),
                     RECORD_AGAIN);
    if (second->id == eager->id)
        return unfit(second->path, must_format("it is the same run as %s", eager->path),
                     RECORD_AGAIN);
    return NULL;
}

/* An autotuner may choose other kernels in each run, but most are the same. */
static char *check_program(struct runs runs)
{
    uint64_t kernels = 0;
    uint64_t shared = 0;
    uint64_t probed = 0;
    uint64_t probed_again = 0;
    const struct op *stranger = NULL;

    for (const struct op *op = runs.eager->ops; op < runs.eager->ops + runs.eager->op_count; op++) {
        if (op_kind(op) != OP_KERNEL)
            continue;
        const struct op *partner = op->partner == NO_OP ? NULL : &runs.replay->ops[op->partner];
        bool same = partner && same_operation(runs, op, partner);

        kernels++;
        shared += same;
        probed += same && op->probed;
        probed_again += same && op->probed && partner->probed;
        stranger = stranger || same ? stranger : op;
    }
    if (2 * shared < kernels) {
        char *name = short_name(op_name(runs.eager, stranger));
        char *cause = must_format("it has only %" PRIu64 " of the %" PRIu64
                                  " kernel launches of %s, and lacks %s in step %" PRIu64,
                                  shared, kernels, runs.eager->path, name, stranger->step);

        free(name);
        return unfit(runs.replay->path, cause, RECORD_AGAIN);
    }
    if (!probed_again || 2 * probed_again < probed)
        return unfit(runs.replay->path,
                     must_format("only %" PRIu64
                                 " kernel launches were probed both there and in %s",
                                 probed_again, runs.eager->path),
                     "record both with the same settings, at PHASESHIM_LEVEL=values or digest");
    return NULL;
}

static void forget_alignment(struct runs runs)
{
    struct run *both[] = {runs.eager, runs.replay};

    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < both[side]->op_count; i++)
            both[side]->ops[i].partner = NO_OP;
        for (uint32_t i = 0; i < both[side]->owner_count; i++)
            both[side]->owner_groupings[i] = (struct grouping){0};
    }
}

static char *unfit_by_finding(struct runs runs, const struct finding *finding)
{
    char *name = operation_in_sentence(runs.eager, finding->eager);
    char *cause = must_format("in step %" PRIu64 ", %s differs from %s by more than noise",
                              finding->eager->step, name, runs.eager->path);

    free(name);
    return unfit(runs.replay->path, cause, RECORD_AGAIN);
}

/* By its own measure, the second run must match. If a sampled token flips in it, what came before
 * still stands. */
static char *check_agreement(struct runs runs, struct tolerance tolerance, struct survey *survey)
{
    struct surveys only = {survey, 1};
    char *problem = NULL;

    forget_alignment(runs);
    tolerance.surveys = &only;
    struct verdict verdict = judge(runs, tolerance);

    if (verdict.given_other_work && parted_by_rounding(runs, &verdict.finding)) {
        survey_free(survey);
        *survey = survey_take(runs, (uint32_t)(verdict.finding.eager - runs.eager->ops));
    } else if (verdict.outcome == OUTCOME_DIVERGED) {
        problem = unfit_by_finding(runs, &verdict.finding);
    } else if (verdict.obstacle.reason) {
        problem = unfit_by(runs.replay->path, verdict.obstacle);
        verdict.obstacle = (struct obstacle){0};
    }
    verdict_free(&verdict);
    return problem;
}

static char *survey_pair(const struct second_eager *second, struct runs runs,
                         struct surveys *surveys)
{
    struct dtype_rules dtypes = second->dtypes;
    char *problem = check_recording(runs.eager, runs.replay);

    /* The verdict itself names what the eager run lacks. */
    if (problem || runs.eager->values_problem)
        return problem;
    dtype_rules_apply(&dtypes, runs.replay);
    lanes_align(runs);
    problem = check_program(runs);
    if (!problem) {
        struct survey *survey = APPEND(surveys->items, surveys->count);

        *survey = survey_take(runs, runs.eager->op_count);
        problem = check_agreement(runs, second->tolerance, survey);
    }
    forget_alignment(runs);
    return problem;
}

char *second_eager_survey(const struct second_eager *second, struct runs runs,
                          struct surveys *surveys)
{
    struct run run = {0};
    struct run *eager = runs.eager->replays && !runs.replay->replays ? runs.replay : runs.eager;
    char *problem = check_request(second, is_alone(runs), false);

    if (!problem)
        problem = run_read(second->path, &run);
    if (!problem)
        problem = survey_pair(second, (struct runs){eager, &run}, surveys);
    run_free(&run);
    return problem;
}

static bool launches_graphs(const struct folder *folder)
{
    for (uint32_t i = 0; i < folder->run_count; i++)
        if (folder->runs[i].replays)
            return true;
    return false;
}

char *second_eager_survey_folder(const struct second_eager *second, struct folder *eager,
                                 struct folder *replay, struct surveys *surveys)
{
    struct folder folder = {0};
    struct roster roster = {0};
    char *problem = check_request(second, !eager, true);

    if (problem || !eager)
        return problem;
    if (launches_graphs(eager) && !launches_graphs(replay))
        eager = replay;
    problem = folder_read(second->path, &folder);
    if (!problem)
        problem = roster_draw_up(eager, &folder, &roster);
    for (uint32_t i = 0; !problem && i < roster.count; i++) {
        struct runs runs = roster.pairs[i];

        if (runs.eager && runs.replay)
            problem = survey_pair(second, runs, surveys);
        else
            problem = unfit(second->path,
                            must_format("%s has no counterpart in %s",
                                        (runs.eager ? runs.eager : runs.replay)->path,
                                        runs.eager ? second->path : eager->path),
                            "record it with the same ranks and devices");
    }
    free(roster.pairs);
    folder_free(&folder);
    return problem;
}

void second_eager_note(struct ruling *ruling, const struct surveys *surveys)
{
    for (uint32_t i = 0; i < ruling->count; i++) {
        struct verdict *verdict = &ruling->verdicts[i];
        const struct survey *survey = survey_of(surveys, verdict->runs.eager);

        if (!survey)
            continue;
        notes_add(verdict,
                  must_format("judged by the noise in %s, where %" PRIu32 " of %" PRIu32
                              " kernel outputs differ from the eager run's",
                              survey->path, survey->noisy_outputs, survey->kernel_outputs));
        if (survey->last_step)
            notes_add(verdict, must_format("noise was measured only up to step %" PRIu64 ", where "
                                           "rounding made the two eager runs choose differently",
                                           survey->last_step));
    }
}
