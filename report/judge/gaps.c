#include "report/judge/gaps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/judge/sharing.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/whereabouts.h"

#define RECORD_AGAIN "record again, and stop the program only when it is idle"

static struct obstacle obstacle(char *reason, const char *advice)
{
    return (struct obstacle){reason, must_format("%s", advice)};
}

struct obstacle gap_in_values(const struct run *run)
{
    if (run->values_problem)
        return obstacle(must_format("the values are missing (%s)", run->values_problem),
                        KEEP_VALUES);
    if (values_damaged(run->values))
        return obstacle(must_format("%s is damaged or cut short", run->values_path),
                        "copy it again, or record the run again");
    return (struct obstacle){0};
}

static uint64_t last_step(const struct run *run)
{
    return run->op_count ? run->ops[run->op_count - 1].step : 1;
}

char *running_work_text(const struct run *run)
{
    if (!run->running_count)
        return NULL;
    const struct op *op = &run->ops[run->first_running];
    char *name = short_name(op_name(run, op));
    char *place = operation_place_text(run, op);
    char others[64] = "";
    char when[64];

    if (run->running_count > 1)
        snprintf(others, sizeof others, "; %" PRIu32 " more may have been running",
                 run->running_count - 1);
    if (in_graph(op))
        snprintf(when, sizeof when, "replay %" PRIu32 " (step %" PRIu64 ")", op->replay, op->step);
    else
        snprintf(when, sizeof when, "step %" PRIu64, op->step);
    char *text = must_format("in %s, %s began in %s and %s end, %s%s", run->path, name, when,
                             run->running_count > 1 ? "was not seen to" : "did not", place, others);

    free(name);
    free(place);
    return text;
}

static struct obstacle running_work(const struct run *run)
{
    char *text = running_work_text(run);
    char *reason = must_format("%s%s%s", text, run->gap ? "; " : "", run->gap ? run->gap : "");

    free(text);
    return obstacle(reason, run->gap ? "check that operation's pointers and sizes, and record again"
                                     : "if the program hung or faulted, look at that operation; "
                                       "if not, " RECORD_AGAIN);
}

struct obstacle gap_in_recording(const struct run *run)
{
    if (run->running_count)
        return running_work(run);
    if (run->gap)
        return obstacle(must_format("%s is incomplete: %s", run->path, run->gap),
                        "remove that cause, and record again");
    if (run->cut)
        return obstacle(must_format("%s is cut off in step %" PRIu64, run->path, last_step(run)),
                        "copy it again, or " RECORD_AGAIN);
    if (run->state == STATE_LOST)
        return obstacle(must_format("%s is incomplete: recording stopped in step %" PRIu64,
                                    run->path, last_step(run)),
                        "see what phaseshim printed in that run, and record again");
    if (run->state == STATE_BUSY)
        return obstacle(must_format("%s is incomplete: the program was still at work after step "
                                    "%" PRIu64,
                                    run->path, last_step(run)),
                        RECORD_AGAIN);
    if (run->first_unfinished_step)
        return obstacle(must_format("in %s, work of step %" PRIu64 " never finished", run->path,
                                    run->first_unfinished_step),
                        "look for a device fault or a hang, and record again");
    if (run->dropped_launches)
        return obstacle(must_format("%s dropped the probes of %" PRIu64 " launches from step "
                                    "%" PRIu64 " on, as the ring was full or their memory was "
                                    "freed before they ran",
                                    run->path, run->dropped_launches, run->first_dropped_step),
                        "raise PHASESHIM_RING, or probe less with PHASESHIM_LEVEL=digest");
    return (struct obstacle){0};
}

static struct obstacle unpaired_download(const struct run *run, const struct run *other,
                                         const struct op *op)
{
    for (const struct op *later = op; later < run->ops + run->op_count; later++)
        if (op_kind(later) == OP_DOWNLOAD && later->partner != NO_OP)
            return obstacle(must_format("only %s makes a copy to the host in its step %" PRIu64
                                        ", so what it read was not compared",
                                        run->path, op->step),
                            "have both runs read the same values back");
    return obstacle(must_format("the runs part in step %" PRIu64 " of %s: its copy to the host has "
                                "no counterpart in %s",
                                op->step, run->path, other->path),
                    "give both runs the same requests, in the same batches");
}

/* A graph keeps values on the device that the eager run reads back between its steps. */
static bool was_compared_on_device(struct runs runs, const struct examination *examination,
                                   const struct op *download)
{
    uint32_t writer = region_count(download) ? download->seen[0].writer : NO_OP;

    if (writer == NO_OP || examination->checks[writer] == CHECK_NONE)
        return false;
    for (uint32_t i = 0; i < examination->survival.trail.count; i++)
        if (examination->survival.trail.differences[i].op == writer &&
            examination->survival.trail.differences[i].kind != DIFFERENCE_SLIGHT)
            return false;
    return runs.eager->ops[writer].partner != NO_OP;
}

static bool launches_conditions(const struct run *run, struct stretch ops)
{
    for (uint32_t i = ops.begin; i < ops.end; i++)
        if (in_graph(&run->ops[i]) && run->graphs[run->ops[i].site->graph - 1].has_conditions)
            return true;
    return false;
}

/* The eager run reads a flag back to decide what a conditional node decides on the device. */
static bool step_has_conditions(struct runs runs, uint32_t download, uint32_t *next_paired)
{
    const struct op *ops = runs.eager->ops;
    uint32_t i = download;

    while (i < runs.eager->op_count && (op_kind(&ops[i]) != OP_DOWNLOAD || ops[i].partner == NO_OP))
        i++;
    *next_paired = i;
    if (i == runs.eager->op_count)
        return false;
    struct stretch step = {ops[i].partner, ops[i].partner};

    while (step.begin > 0 && (op_kind(&runs.replay->ops[step.begin - 1]) != OP_DOWNLOAD ||
                              runs.replay->ops[step.begin - 1].partner == NO_OP))
        step.begin--;
    return launches_conditions(runs.replay, step);
}

static bool repeats(const struct op *download, const struct op *earlier)
{
    return earlier && region_count(download) && region_count(earlier) &&
           download->seen[0].writer == earlier->seen[0].writer &&
           download->fingerprint == earlier->fingerprint &&
           op_region(download, 0)->address == op_region(earlier, 0)->address &&
           op_region(download, 0)->size == op_region(earlier, 0)->size;
}

static struct obstacle check_eager_downloads(struct runs runs,
                                             const struct examination *examination)
{
    const struct op *trailing = NULL;
    const struct op *last_paired = NULL;
    uint32_t next_paired = 0;
    bool steers = false;

    for (uint32_t i = 0; i < runs.eager->op_count; i++) {
        const struct op *op = &runs.eager->ops[i];

        if (op_kind(op) != OP_DOWNLOAD || (op->partner == NO_OP && repeats(op, last_paired)))
            continue;
        if (op->partner == NO_OP && i >= next_paired)
            steers = step_has_conditions(runs, i, &next_paired);
        if (op->partner == NO_OP && !steers && !was_compared_on_device(runs, examination, op))
            return unpaired_download(runs.eager, runs.replay, op);
        if (op->partner != NO_OP && examination->checks[i] != CHECK_FULLY)
            return obstacle(must_format("the copy to the host in step %" PRIu64
                                        " could not be compared in full",
                                        op->step),
                            "record both runs with the same settings, at PHASESHIM_LEVEL=values");
        trailing = op->partner != NO_OP ? NULL : trailing ? trailing : op;
        last_paired = op->partner != NO_OP ? op : last_paired;
    }
    return trailing ? unpaired_download(runs.eager, runs.replay, trailing) : (struct obstacle){0};
}

/* A warm-up may read back what it likes, but not the result of a graph. What it leaves behind, such
 * as a cache that now exists, can make the program ask the device more before its first replay. */
static bool is_part_of_warm_up(const struct run *run, const struct op *download)
{
    uint32_t writer = region_count(download) ? download->seen[0].writer : NO_OP;
    bool of_own_work = writer != NO_OP && run->ops[writer].partner == NO_OP;

    if (download->replay == 0)
        return download->warm_up || (of_own_work && run->replays);
    return download->warm_up && of_own_work && run->ops[writer].warm_up;
}

static bool leaves_unseen_results(const struct op *op)
{
    for (uint32_t r = 0; op_kind(op) == OP_KERNEL && r < region_count(op); r++) {
        const struct region *region = op_region(op, r);

        if (region->host_visible && has_bit(op->site->steady, r) && region->access != ACCESS_READ &&
            (region->bounds == BOUNDS_WINDOW || !op->seen[r].before))
            return true;
    }
    return false;
}

struct obstacle gap_in_comparison(struct runs runs, const struct examination *examination)
{
    struct obstacle found = check_eager_downloads(runs, examination);
    bool host_reads = false;

    for (uint32_t i = 0; !found.reason && i < runs.replay->op_count; i++) {
        const struct op *op = &runs.replay->ops[i];

        host_reads |= op_kind(op) == OP_DOWNLOAD && op->partner != NO_OP;
        if (op_kind(op) == OP_DOWNLOAD && op->partner == NO_OP &&
            !is_part_of_warm_up(runs.replay, op))
            found = unpaired_download(runs.replay, runs.eager, op);
    }
    if (found.reason || host_reads)
        return found;

    /* With no copy to the host, the last outputs are the results, though nothing reads them. */
    for (uint32_t i = 0; i < runs.replay->op_count; i++)
        if (runs.replay->ops[i].around ||
            launches_conditions(runs.replay, (struct stretch){i, i + 1}))
            return obstacle(must_format("%s launches a graph whose nodes cannot be checked one by "
                                        "one, and copies nothing to the host",
                                        runs.replay->path),
                            "have the program read its results back");
    for (uint32_t i = 0; i < runs.eager->op_count; i++)
        if (leaves_unseen_results(&runs.eager->ops[i]))
            return obstacle(must_format("the host can read results without a copy, and in step "
                                        "%" PRIu64 " not all of that memory was probed",
                                        runs.eager->ops[i].step),
                            "probe every step with PHASESHIM_MAX_DIGEST above its size, or have "
                            "the program copy its results back");
    bool computed = false;
    for (uint32_t i = 0; i < runs.eager->op_count; i++)
        computed |=
            op_kind(&runs.eager->ops[i]) == OP_KERNEL && examination->checks[i] != CHECK_NONE;
    if (!computed)
        return obstacle(must_format("nothing was compared: the runs have no probed kernel and no "
                                    "copy to the host in common"),
                        "record the same program twice, at PHASESHIM_LEVEL=values");
    for (uint32_t i = 0; i < examination->survival.trail.count; i++)
        if (examination->survival.trail.differences[i].kind == DIFFERENCE_SEEN &&
            !examination->survival.trail.differences[i].healed &&
            !is_peers_flag(runs, &examination->survival.trail.differences[i]))
            return obstacle(
                must_format("outputs differ from step %" PRIu64 " on, but the program "
                            "copies nothing to the host to show whether that matters",
                            runs.eager->ops[examination->survival.trail.differences[i].op].step),
                "have the program read its results back");
    return found;
}

const struct op *unmatched_upload(struct runs runs, const struct op *op)
{
    struct index_map sent = {0};
    const struct op *found = NULL;

    for (uint32_t i = 0; i < runs.replay->op_count; i++)
        if (op_kind(&runs.replay->ops[i]) == OP_UPLOAD)
            *index_map_at(&sent, runs.replay->ops[i].fingerprint) = 1;
    for (const struct op *upload = runs.eager->ops; !found && upload < op; upload++) {
        const struct op *partner =
            upload->partner == NO_OP ? NULL : &runs.replay->ops[upload->partner];

        if (op_kind(upload) == OP_UPLOAD && partner && !in_graph(partner) && region_count(upload) &&
            region_count(partner) && op_region(upload, 0)->size == op_region(partner, 0)->size &&
            !index_map_get(&sent, upload->fingerprint))
            found = upload;
    }
    index_map_free(&sent);
    return found;
}
