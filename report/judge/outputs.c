#include "report/judge/outputs.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/hashes.h"
#include "report/read/alloc.h"

static bool wrote_within_limit(const struct pair *pair, uint32_t region)
{
    const struct sighting *seen = &pair->eager->seen[region];

    return changed(seen) && seen->written.begin < pair->limit[region];
}

/* In place in the replay and not in the eager run: the input's counterpart is also the output's. */
static bool stands_for_another_output(const struct pair *pair, uint32_t region)
{
    for (uint32_t other = 0; other < region_count(pair->eager); other++)
        if (other != region && pair->counterpart[other] == pair->counterpart[region] &&
            (changed(&pair->eager->seen[other]) || pair->eager->seen[other].writer == NO_OP))
            return true;
    return false;
}

enum write output_write(const struct pair *pair, uint32_t region)
{
    const struct region *eager = op_region(pair->eager, region);
    uint32_t writers = pair->runs.eager->owner_writers[eager->owner];
    bool tensor = region_is_whole_tensor(eager) && pair->limit[region] == eager->size;
    int counterpart = pair->counterpart[region];

    if (eager->access == ACCESS_WRITE || op_kind(pair->eager) == OP_DOWNLOAD)
        return WRITE_WHOLE;
    /* A late probe cannot tell an output from an input, so there the replay says which it is. */
    if (wrote_within_limit(pair, region) && !launch_of(pair->runs.eager, pair->eager)->late)
        return tensor && writers == 1 && pair->eager->seen[region].writer == NO_OP ? WRITE_WHOLE
                                                                                   : WRITE_CHANGED;
    if (eager->access == ACCESS_READ || counterpart == NO_REGION || !pair->eager->probed ||
        !has_bit(pair->replay->site->writes, (uint32_t)counterpart) ||
        !pair_is_steady(pair, region) || stands_for_another_output(pair, region))
        return WRITE_NONE;
    /* In one run, a static output keeps its bytes from the second pass and the second replay on. */
    if ((tensor && writers == 0) ||
        (is_alone(pair->runs) && !changed(&pair->replay->seen[counterpart])))
        return WRITE_WHOLE;
    return changed(&pair->replay->seen[counterpart]) && !pair->replay->around ? WRITE_ECHOED
                                                                              : WRITE_NONE;
}

static struct question question_for(const struct pair *pair, uint32_t region,
                                    const struct circumstances *circumstances)
{
    return (struct question){
        .eager = {pair->runs.eager, op_region(pair->eager, region), {0}},
        .replay = {pair->runs.replay, op_region(pair->replay, pair->counterpart[region]), {0}},
        .limit = pair->limit[region],
        .circumstances = circumstances,
    };
}

static struct comparison answer(struct question *question)
{
    struct comparison comparison = compare(question);

    snapshot_free(&question->eager.snapshot);
    snapshot_free(&question->replay.snapshot);
    return comparison;
}

/* The replay's change, laid over the eager region. */
static uint8_t *echo_mask(const struct pair *pair, uint32_t region, const struct question *question)
{
    struct snapshot before =
        load_before(pair->runs.replay, pair->replay, pair->counterpart[region]);
    uint8_t *change = mask_of_change(&before, &question->replay.snapshot);
    uint64_t size = question->eager.snapshot.size;
    uint8_t *mask = change && size <= UINT32_MAX ? must_alloc(size, 1) : NULL;
    uint64_t mapped;

    for (uint64_t at = 0; mask && at < size; at++)
        mask[at] = replay_offset_of(question->eager.run, question->eager.region,
                                    question->replay.region, at, &mapped) &&
                   change[mapped];
    free(change);
    snapshot_free(&before);
    return mask;
}

static uint8_t *change_mask(const struct pair *pair, uint32_t region, const struct snapshot *after)
{
    struct snapshot before = load_before(pair->runs.eager, pair->eager, region);
    uint8_t *mask = mask_of_change(&before, after);

    snapshot_free(&before);
    return mask;
}

/* Equal hashes spare reading the values, and for a long upload there is nothing else. */
static bool compare_hashes(const struct pair *pair, uint32_t region, enum write write,
                           enum dtype likely, struct comparison *result)
{
    const struct sighting *eager = &pair->eager->seen[region];
    const struct sighting *replay = &pair->replay->seen[pair->counterpart[region]];
    const struct region *described = op_region(pair->eager, region);
    bool hashed_on_host = op_kind(pair->eager) == OP_UPLOAD && !in_graph(pair->eager) &&
                          op_kind(pair->replay) == OP_UPLOAD && !in_graph(pair->replay);
    bool settled = lacks_values(pair->runs) && hashes_agree(pair, region);

    if (!settled && (!changed(eager) || !changed(replay) ||
                     described->size != op_region(pair->replay, pair->counterpart[region])->size))
        return false;
    enum dtype dtype = described->dtype == DTYPE_UNKNOWN ? likely : described->dtype;
    uint64_t bytes = write == WRITE_WHOLE ? described->size
                                          : smaller(eager->written.end, pair->limit[region]) -
                                                smaller(eager->written.begin, pair->limit[region]);

    *result = (struct comparison){
        .agreement = SAME_BITS,
        .dtype = dtype,
        .compared = (bytes + dtype_size(dtype) - 1) / dtype_size(dtype),
    };
    if (settled)
        return true;
    /* What untyped memory holds decides what its agreement means, so that is looked at. */
    if (eager->hash == replay->hash)
        return dtype != DTYPE_UNKNOWN || !eager->after || !replay->after;
    if (!hashed_on_host || (eager->after && replay->after))
        return false;
    result->agreement = DIFFERENT;
    result->by_digests = true;
    result->wrong = result->compared;
    result->wrong_span = (struct span){0, described->size};
    result->max_rel_err = result->error.scaled = INFINITY;
    return true;
}

struct comparison compare_output(const struct pair *pair, uint32_t region, enum write write,
                                 enum dtype likely, const struct circumstances *circumstances)
{
    struct question question = question_for(pair, region, circumstances);
    struct comparison comparison;
    uint8_t *mask = NULL;

    if (compare_hashes(pair, region, write, likely, &comparison))
        return comparison;
    question.likely = likely;
    question.eager.snapshot = load_after(pair->runs.eager, pair->eager, region);
    question.replay.snapshot =
        load_after(pair->runs.replay, pair->replay, pair->counterpart[region]);
    if (write == WRITE_CHANGED)
        mask = change_mask(pair, region, &question.eager.snapshot);
    if (write == WRITE_ECHOED)
        mask = echo_mask(pair, region, &question);
    if (write != WRITE_WHOLE && !mask)
        snapshot_free(&question.eager.snapshot);
    question.mask = mask;
    comparison = answer(&question);
    if (comparison.doubt == DOUBT_CHUNK_EDGE &&
        compare_input(pair, region, mask, circumstances).agreement == DIFFERENT)
        comparison.doubt = DOUBT_NEIGHBOUR;
    free(mask);
    return comparison;
}

bool pair_rests(const struct pair *pair, uint32_t region)
{
    int counterpart = pair->counterpart[region];

    return pair->eager->seen[region].rests ||
           (counterpart != NO_REGION && pair->replay->seen[counterpart].rests);
}

struct comparison compare_input(const struct pair *pair, uint32_t region, const uint8_t *mask,
                                const struct circumstances *circumstances)
{
    struct question question = question_for(pair, region, circumstances);

    question.mask = mask;
    question.eager.snapshot = load_before(pair->runs.eager, pair->eager, region);
    question.replay.snapshot =
        load_before(pair->runs.replay, pair->replay, pair->counterpart[region]);
    struct comparison comparison = answer(&question);

    comparison.partial |= pair_rests(pair, region);
    return comparison;
}
