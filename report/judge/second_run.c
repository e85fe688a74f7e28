#include "report/judge/second_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/retake.h"
#include "report/judge/verdict.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/read/resting.h"

/* A state that each step updates may have gone wrong well before its last update. */
enum { STEPS_LOOKED_BACK = 16, USUAL_VALUES = 256 << 10 };

/* The finding's steps, as each run counts them, and `before` more. */
static struct second_run from_finding(const struct verdict *verdict, char *unseen, uint64_t before,
                                      uint64_t bytes, const uint32_t watches[2])
{
    const struct finding *finding = &verdict->finding;
    const struct run *runs[2] = {verdict->runs.eager, verdict->runs.replay};
    uint64_t steps[2] = {finding->eager->step, finding->replay->step};
    uint64_t after = finding->consequence_step - smaller(finding->consequence_step, steps[0]);
    char *variables[2];

    for (int i = 0; i < 2; i++)
        variables[i] =
            retake_variables(runs[i], (struct retake){
                                          .first_step = steps[i] - smaller(before, steps[i] - 1),
                                          .last_step = steps[i] + after,
                                          .bytes = larger(bytes, USUAL_VALUES),
                                          .watch = watches ? watches[i] : 0,
                                      });
    return (struct second_run){unseen, variables[0], variables[1]};
}

static bool is_hidden(const struct op *op, uint32_t region)
{
    const struct region *described = op_region(op, region);

    return described->access != ACCESS_WRITE && !described->write_only &&
           (!op->seen[region].before || described->bounds == BOUNDS_WINDOW);
}

static bool may_write(const struct op *op, uint32_t region, uint32_t owner)
{
    return op_kind(op) != OP_DOWNLOAD && op_region(op, region)->owner == owner &&
           op_region(op, region)->access != ACCESS_READ;
}

/* The last kernel or copy that the settings left out, and that may have written the region since
 * its last writer that was seen. It may be an earlier launch of the reader itself. */
static const struct op *excluded_writer(const struct run *run, const struct op *reader,
                                        uint32_t region, struct writer named)
{
    uint32_t owner = op_region(reader, region)->owner;
    const struct op *first = named.seen ? named.op : run->ops;

    for (const struct op *op = reader; op > first;) {
        op--;
        for (uint32_t r = 0; op_kind(op) != OP_UPLOAD && r < region_count(op); r++) {
            bool seen = op->seen[r].before || op->seen[r].after;
            bool only_reads = op->site->writes && !has_bit(op->site->writes, r);
            char *reason =
                may_write(op, r, owner) && !seen && !only_reads ? why_excluded(run, op) : NULL;
            bool excluded = reason != NULL;

            free(reason);
            if (excluded)
                return op;
        }
    }
    return NULL;
}

/* Takes over `clause`. */
static char *about(const char *lead, const struct run *run, const struct op *op, char *clause)
{
    char *name = short_name(op_name(run, op));
    char *sentence = must_format("%s %s in step %" PRIu64 ", which was not probed: %s", lead, name,
                                 op->step, clause);

    free(name);
    free(clause);
    return sentence;
}

static uint64_t steps_back_to(const struct run *run, const struct op *victim,
                              const struct op *suspect)
{
    uint64_t first_replay = victim->step;

    for (const struct op *op = victim; op > run->ops; op--)
        if (in_graph(op))
            first_replay = op->step;
    uint64_t first = suspect->step - smaller(STEPS_LOOKED_BACK, suspect->step - 1);

    return victim->step -
           smaller(victim->step, smaller(suspect->step, larger(first, first_replay)));
}

static struct second_run for_excluded_origin(const struct verdict *verdict, const struct pair *pair)
{
    const struct inputs *inputs = &verdict->finding.inputs;
    const struct run *run = verdict->runs.replay;
    struct writer named = inputs->replay_writer;

    if (inputs->state < INPUTS_DIFFER_ELSEWHERE || !inputs->comparison.wrong)
        return (struct second_run){0};
    int region = pair->counterpart[inputs->region - pair->eager->site->op.regions];
    const struct op *suspect =
        region == NO_REGION ? NULL : excluded_writer(run, pair->replay, (uint32_t)region, named);

    if (suspect)
        return from_finding(
            verdict,
            about("the origin may be at or before", run, suspect, why_excluded(run, suspect)),
            steps_back_to(run, pair->replay, suspect), 0, NULL);
    char *reason = named.op ? why_excluded(run, named.op) : NULL;

    return (struct second_run){.unseen =
                                   reason ? about("the origin is", run, named.op, reason) : NULL};
}

/* A cache has a kernel that writes it besides those that read it, and a weight has none. */
static uint32_t other_kernels_with(const struct run *run, const struct op *reader, uint32_t owner)
{
    bool *counted = must_alloc(run->kernel_count, sizeof *counted);
    uint32_t count = 0;

    for (const struct op *op = run->ops; op < reader; op++)
        for (uint32_t r = 0; op_kind(op) == OP_KERNEL && r < region_count(op); r++)
            if (may_write(op, r, owner) && has_bit(op->site->steady, r) &&
                (op_kind(reader) != OP_KERNEL || op->site->op.kernel != reader->site->op.kernel) &&
                !counted[op->site->op.kernel]) {
                counted[op->site->op.kernel] = true;
                count++;
            }
    free(counted);
    return count;
}

static bool can_be_watched(const struct pair *pair, uint32_t region)
{
    int counterpart = pair->counterpart[region];

    if (counterpart == NO_REGION ||
        (in_graph(pair->replay) &&
         pair->runs.replay->graphs[pair->replay->site->graph - 1].obstacle))
        return false;
    const struct region *read = op_region(pair->eager, region);
    bool too_large = read->bounds == BOUNDS_WINDOW ||
                     read->owner_offset + read->size > pair->runs.eager->scope.max_digest ||
                     read->bounds == BOUNDS_CALL;
    uint32_t id = pair->runs.replay->owner_ids[op_region(pair->replay, counterpart)->owner];

    return too_large && id && id != pair->runs.replay->scope.watch &&
           pair->runs.eager->owner_ids[op_region(pair->eager, region)->owner];
}

static bool is_unseen_by_size(const struct run *run, struct writer writer)
{
    return writer.op && !writer.seen &&
           !(in_graph(writer.op) && run->graphs[writer.op->site->graph - 1].obstacle);
}

/* The input that most likely holds a difference which no probe could see, or NO_REGION. */
static int hidden_input(const struct finding *finding, const struct pair *pair)
{
    const struct inputs *inputs = &finding->inputs;
    uint32_t most = 0;
    int best = NO_REGION;

    if (inputs->state == INPUTS_DIFFER) {
        uint32_t region = (uint32_t)(inputs->region - pair->eager->site->op.regions);
        bool unseen = is_unseen_by_size(pair->runs.eager, inputs->eager_writer) ||
                      is_unseen_by_size(pair->runs.replay, inputs->replay_writer);

        return unseen && can_be_watched(pair, region) ? (int)region : NO_REGION;
    }
    for (uint32_t r = 0; r < region_count(pair->eager); r++) {
        if (!is_hidden(pair->eager, r) || !pair_is_steady(pair, r) || !can_be_watched(pair, r))
            continue;
        uint32_t score =
            1 + other_kernels_with(pair->runs.eager, pair->eager, op_region(pair->eager, r)->owner);

        if (score > most) {
            most = score;
            best = (int)r;
        }
    }
    return best;
}

static struct second_run for_large_input(const struct verdict *verdict, const struct pair *pair)
{
    int region = is_alone(verdict->runs) ? NO_REGION : hidden_input(&verdict->finding, pair);

    if (region == NO_REGION)
        return (struct second_run){0};
    uint32_t watches[2] = {
        verdict->runs.eager->owner_ids[op_region(pair->eager, region)->owner],
        verdict->runs.replay->owner_ids[op_region(pair->replay, pair->counterpart[region])->owner],
    };

    return from_finding(verdict,
                        must_format("it reads memory that is too large to probe in full; a watch "
                                    "records every writer of that"),
                        UINT64_MAX, 0, watches);
}

/* The first steps of a window are probed in full. */
static struct second_run for_resting_input(const struct verdict *verdict, const struct pair *pair)
{
    bool rests =
        has_resting_input(pair->eager) || (pair->replay && has_resting_input(pair->replay));

    if (!rests || verdict->finding.inputs.state == INPUTS_DIFFER)
        return (struct second_run){0};
    return from_finding(
        verdict,
        must_format(
            "it reads memory that had long been unchanged, and was not probed in this step"),
        STEPS_LOOKED_BACK, 0, NULL);
}

static struct second_run for_digests(const struct verdict *verdict, const struct pair *pair)
{
    const struct finding *finding = &verdict->finding;
    int counterpart = pair->counterpart[finding->region - pair->eager->site->op.regions];

    if (!finding->comparison.by_digests || op_kind(pair->eager) == OP_UPLOAD ||
        counterpart == NO_REGION || finding->region->watched)
        return (struct second_run){0};
    uint64_t bytes = larger(finding->region->size, op_region(pair->replay, counterpart)->size);
    const struct op *origin = finding->inputs.replay_writer.op;
    uint64_t before = origin ? smaller(pair->replay->step - origin->step, STEPS_LOOKED_BACK) : 0;

    if (bytes > LARGEST_VALUES)
        return (struct second_run){0};
    return from_finding(verdict, must_format("only digests of its output were kept"), before, bytes,
                        NULL);
}

static char *again_with_room(const struct run *run, uint64_t first_step)
{
    struct retake retake = {first_step, run->op_count ? run->ops[run->op_count - 1].step : 1,
                            smaller(run->scope.max_values, USUAL_VALUES), 0, NULL};

    retake.first_step = smaller(retake.first_step, retake.last_step);
    return retake_variables(run, retake);
}

/* The steps before the first loss have been compared already. */
static struct second_run for_dropped_probes(struct runs runs)
{
    const struct run *eager = runs.eager;
    const struct run *replay = runs.replay;
    uint64_t first = smaller(eager->dropped_launches ? eager->first_dropped_step : UINT64_MAX,
                             replay->dropped_launches ? replay->first_dropped_step : UINT64_MAX);

    if (first == UINT64_MAX)
        return (struct second_run){0};
    return (struct second_run){NULL, again_with_room(eager, first), again_with_room(replay, first)};
}

struct second_run second_run_for(const struct verdict *verdict)
{
    static struct second_run (*const needs[])(const struct verdict *, const struct pair *) = {
        for_excluded_origin, for_large_input, for_resting_input, for_digests};
    struct second_run found = {0};
    struct pair pair;

    if (verdict->outcome == OUTCOME_MATCH || verdict->outcome == OUTCOME_HAZARD ||
        verdict->given_other_work)
        return found;
    if (verdict->finding.eager && !is_alone(verdict->runs)) {
        pair_open(verdict->runs, op_id(verdict->runs.eager, verdict->finding.eager) - 1, &pair);
        for (size_t i = 0; !found.unseen && i < sizeof needs / sizeof *needs; i++)
            found = needs[i](verdict, &pair);
    }
    return found.unseen || verdict->outcome == OUTCOME_DIVERGED ? found
                                                                : for_dropped_probes(verdict->runs);
}

void second_run_free(struct second_run *second_run)
{
    free(second_run->unseen);
    free(second_run->eager);
    free(second_run->replay);
}
