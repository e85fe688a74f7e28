#include "report/judge/excuses.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/gaps.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

const char *probing_obstacle(struct runs runs, const struct finding *finding)
{
    const struct op *op = op_kind(finding->replay) == OP_DOWNLOAD ? finding->inputs.replay_writer.op
                                                                  : finding->replay;

    return op && in_graph(op) && (op->around || !op->probed)
               ? runs.replay->graphs[op->site->graph - 1].obstacle
               : NULL;
}

static struct obstacle other_inputs(const struct op *upload)
{
    return (struct obstacle){
        must_format("the runs part in step %" PRIu64 ": they copy different data to the device "
                    "(%" PRIu64 " bytes in the eager run)",
                    upload->step, op_region(upload, 0)->size),
        must_format("give both runs the same seed and the same requests, in the same batches"),
    };
}

static char *name_in_sentence(struct runs runs, const struct finding *finding,
                              const char *predicate)
{
    char *name = short_name(op_name(runs.replay, finding->replay));
    char *sentence = must_format("the runs part in step %" PRIu64 ": %s %s", finding->eager->step,
                                 name, predicate);

    free(name);
    return sentence;
}

struct obstacle find_excuse(struct runs runs, const struct finding *finding, bool unseen)
{
    const struct op *upload = unseen ? unmatched_upload(runs, finding->eager) : NULL;

    if (op_kind(finding->replay) == OP_UPLOAD && !in_graph(finding->replay))
        return other_inputs(finding->eager);
    if (upload)
        return other_inputs(upload);
    if (finding->comparison.doubt == DOUBT_DROWNED && finding->inputs.state < INPUTS_DIFFER)
        return (struct obstacle){
            name_in_sentence(
                runs, finding,
                "shows no jump, but the rounding noise there is too large to rule out a bug"),
            must_format("compare in a finer dtype, or with a batch that needs no padding"),
        };
    if (finding->inputs.near_tie)
        return (struct obstacle){
            name_in_sentence(
                runs, finding,
                "made another choice from inputs that differ only by rounding, as in a near tie"),
            must_format("try other requests, or feed both runs the same tokens"),
        };
    if (finding->replay->replay == 0 && runs.replay->replays &&
        finding->inputs.state < INPUTS_DIFFER && op_kind(finding->eager) == OP_KERNEL)
        return (struct obstacle){
            must_format("the runs part in step %" PRIu64 ", before any graph is launched: a kernel "
                        "gives other results from the same inputs",
                        finding->eager->step),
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
                        "atomics, use a deterministic kernel or compare fewer steps"),
        };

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
    return (struct obstacle){
        must_format("the host read other bytes in step %" PRIu64
                    ", but their type is not known, so "
                    "a bug cannot be told from rounding or padding",
                    step),
        must_format("record at PHASESHIM_LEVEL=values, and pass the buffer to its kernel as a "
                    "typed pointer"),
    };
}
