#include "report/judge/excuses.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/gaps.h"
#include "report/judge/seeds.h"
#include "report/judge/ties.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/whereabouts.h"

const char *probing_obstacle(struct runs runs, const struct finding *finding)
{
    const struct op *op = op_kind(finding->replay) == OP_DOWNLOAD ? finding->inputs.replay_writer.op
                                                                  : finding->replay;

    return op && in_graph(op) && (op->around || !op->probed)
               ? runs.replay->graphs[op->site->graph - 1].obstacle
               : NULL;
}

char *operation_in_sentence(const struct run *run, const struct op *op)
{
    char *name = short_name(op_name(run, op));
    char *place = whereabouts_text(run, op);
    char *text = place ? must_format("%s (%s)", name, place) : must_format("%s", name);

    free(name);
    free(place);
    return text;
}

/* `predicate` is taken over. */
static char *runs_part_at(const struct run *run, const struct op *op, uint64_t step,
                          char *predicate)
{
    char *name = operation_in_sentence(run, op);
    char *sentence = must_format("the runs part in step %" PRIu64 ": %s %s", step, name, predicate);

    free(name);
    free(predicate);
    return sentence;
}

static char *name_in_sentence(struct runs runs, const struct finding *finding,
                              const char *predicate)
{
    return runs_part_at(runs.replay, finding->replay, finding->eager->step,
                        must_format("%s", predicate));
}

/* Both runs' lines, where they are not the same one. */
static char *upload_places(struct runs runs, const struct op *upload)
{
    const struct op *partner = &runs.replay->ops[upload->partner];
    char *eager = whereabouts_text(runs.eager, upload);
    char *replay = whereabouts_text(runs.replay, partner);
    bool same = !replay || (eager && strcmp(eager, replay) == 0);
    char *text = must_format("%" PRIu64 " bytes%s%s (operation %" PRIu32 " of %s), against %" PRIu64
                             " bytes%s%s (operation %" PRIu32 " of %s)",
                             op_region(upload, 0)->size, eager ? " " : "", eager ? eager : "",
                             op_id(runs.eager, upload), runs.eager->path,
                             op_region(partner, 0)->size, same ? "" : " ", same ? "" : replay,
                             op_id(runs.replay, partner), runs.replay->path);

    free(eager);
    free(replay);
    return text;
}

static struct obstacle other_inputs(struct runs runs, const struct op *upload)
{
    char *places = upload_places(runs, upload);
    char *reason =
        must_format("the runs part in step %" PRIu64 ": they copy different data to the device, %s",
                    upload->step, places);

    free(places);
    return (struct obstacle){
        reason,
        must_format("give both runs the same seed and the same requests, in the same batches"),
    };
}

#define AFTER_A_TIE                                                                                \
    "That is no sign of a bug. No error shows before it, and what follows cannot be compared"
#define AVOID_TIES "to check the rest, feed both runs the same tokens, or try other requests"

static struct obstacle tie_on_host(struct runs runs, const struct op *upload,
                                   const struct op *download)
{
    char *places = upload_places(runs, upload);
    char *reason = must_format(
        "the runs part in step %" PRIu64 ": the host read scores in step %" PRIu64 " that differ "
        "through rounding alone, and then sent other indices, %s. If it samples those from the "
        "scores, that is no sign of a bug. No error shows before it, and what follows cannot be "
        "compared",
        upload->step, download->step, places);

    free(places);
    return (struct obstacle){reason, must_format(AVOID_TIES)};
}

static struct obstacle other_seeds(struct runs runs, const struct finding *finding,
                                   struct other_seed seed)
{
    char *writer = operation_in_sentence(runs.replay, seed.writer);
    char *value = seed.replay_known ? must_format("%" PRIu64, seed.replay) : must_format("another");
    char *predicate =
        must_format("starts from another seed or offset. The eager run passed %" PRIu64
                    ", and in the replay run %s set %s",
                    seed.eager, writer, value);

    free(value);
    free(writer);
    return (struct obstacle){
        runs_part_at(runs.replay, finding->replay, finding->eager->step, predicate),
        must_format("give both runs the same seed, and set it again after warming up"),
    };
}

static struct obstacle too_noisy(struct runs runs, const struct finding *finding)
{
    return (struct obstacle){
        name_in_sentence(
            runs, finding,
            "shows no jump, but the rounding noise there is too large to rule out a bug"),
        must_format("compare in a finer dtype, or with a batch that needs no padding"),
    };
}

static bool is_direct_upload(const struct finding *finding)
{
    return op_kind(finding->replay) == OP_UPLOAD && !in_graph(finding->replay);
}

bool parted_by_rounding(struct runs runs, const struct finding *finding)
{
    return is_direct_upload(finding) ? host_broke_tie(runs, finding) != NULL
                                     : device_broke_tie(runs, finding);
}

struct obstacle find_excuse(struct runs runs, const struct finding *finding, bool unseen)
{
    const struct op *upload = unseen ? unmatched_upload(runs, finding->eager) : NULL;
    const struct op *scores = is_direct_upload(finding) ? host_broke_tie(runs, finding) : NULL;

    if (scores)
        return tie_on_host(runs, finding->eager, scores);
    if (is_direct_upload(finding))
        return other_inputs(runs, finding->eager);
    if (upload)
        return other_inputs(runs, upload);
    if (finding->comparison.doubt == DOUBT_DROWNED && finding->inputs.state < INPUTS_DIFFER)
        return too_noisy(runs, finding);
    struct other_seed seed = find_other_seed(runs, finding);

    if (seed.writer)
        return other_seeds(runs, finding, seed);
    if (device_broke_tie(runs, finding))
        return (struct obstacle){
            name_in_sentence(runs, finding,
                             "made another choice through rounding alone, as in a near tie between "
                             "two tokens. " AFTER_A_TIE),
            must_format(AVOID_TIES),
        };
    if (finding->replay->replay == 0 && runs.replay->replays &&
        finding->inputs.state < INPUTS_DIFFER && op_kind(finding->eager) == OP_KERNEL)
        return (struct obstacle){
            name_in_sentence(runs, finding,
                             "gives other results from the same inputs, before any graph is "
                             "launched"),
            must_format("give both runs the same seed, and set it again after warming up"),
        };
    return (struct obstacle){0};
}

struct obstacle doubt_obstacle(struct runs runs, const struct finding *finding)
{
    uint64_t step = finding->consequence_step;

    if (finding->consequence == CONSEQUENCE_DRIFTED)
        return (struct obstacle){
            name_in_sentence(runs, finding,
                             "gave a slightly different output from equal inputs, and the "
                             "difference grew further than rounding usually does"),
            must_format("check its arguments for one that the graph froze; if it sums with "
                        "atomics, measure its noise with --noise and a second eager run"),
        };
    if (finding->comparison.doubt == DOUBT_DROWNED)
        return too_noisy(runs, finding);
    if (finding->comparison.doubt == DOUBT_CONCURRENT)
        return (struct obstacle){
            name_in_sentence(runs, finding,
                             "perhaps left other values where the host can read them, but another "
                             "stream or process may have written those"),
            must_format("copy the results to the host once all of that work has finished"),
        };
    if (finding->comparison.doubt == DOUBT_BLIND && probing_obstacle(runs, finding))
        return (struct obstacle){
            name_in_sentence(runs, finding,
                             "gave slightly other values, which without probes between the "
                             "graph's nodes cannot be told from rounding"),
            must_format("if both runs should round alike, compare them with --rtol; else record a "
                        "graph that can hold probes"),
        };
    if (finding->comparison.doubt == DOUBT_BLIND)
        return (struct obstacle){
            must_format("the host read other values in step %" PRIu64 " (relative error %.3g), "
                        "which without probes cannot be told from rounding",
                        step, finding->comparison.max_rel_err),
            must_format("record both runs with PHASESHIM_LEVEL=values PHASESHIM_STEPS=%" PRIu64,
                        step),
        };
    if (differs_at_edges_only(&finding->comparison))
        return (struct obstacle){
            name_in_sentence(runs, finding,
                             "left other values for the host, but only in a digest at the edge of "
                             "what it wrote, which may take in padding or a neighbour"),
            must_format("record both runs again so that this output's values are kept"),
        };
    return (struct obstacle){
        must_format("the host read other bytes in step %" PRIu64
                    ", but their type is not known, so "
                    "a bug cannot be told from rounding or padding",
                    step),
        must_format("record at PHASESHIM_LEVEL=values, and pass the buffer to its kernel as a "
                    "typed pointer"),
    };
}
