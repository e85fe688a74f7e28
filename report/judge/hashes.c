#include "report/judge/hashes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/judge/gaps.h"
#include "report/judge/outputs.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

#define INCOMPARABLE "have another size or no hash"

/* A region that stayed as it was has no hash of its own, but its last writer's is of that blob. */
static const struct sighting *hashed_sighting(const struct run *run, const struct op *op,
                                              uint32_t region)
{
    const struct sighting *seen = &op->seen[region];

    if (changed(seen))
        return seen;
    const struct op *writer = seen->writer == NO_OP ? NULL : &run->ops[seen->writer];

    for (uint32_t r = 0; writer && blob_after(seen) && r < region_count(writer); r++)
        if (changed(&writer->seen[r]) && writer->seen[r].after == blob_after(seen))
            return &writer->seen[r];
    return NULL;
}

enum likeness { ALIKE, UNLIKE, UNKNOWN };

static enum likeness likeness_of(const struct pair *pair, uint32_t region)
{
    uint32_t counterpart = (uint32_t)pair->counterpart[region];
    const struct sighting *eager = hashed_sighting(pair->runs.eager, pair->eager, region);
    const struct sighting *replay = hashed_sighting(pair->runs.replay, pair->replay, counterpart);

    if (!eager || !replay ||
        op_region(pair->eager, region)->size != op_region(pair->replay, counterpart)->size)
        return UNKNOWN;
    return eager->hash == replay->hash ? ALIKE : UNLIKE;
}

bool hashes_agree(const struct pair *pair, uint32_t region)
{
    return likeness_of(pair, region) == ALIKE;
}

struct census {
    uint64_t counts[UNKNOWN + 1];
    const struct op *first[UNKNOWN + 1]; /* of the replay run */
};

static struct census take_census(struct runs runs)
{
    struct census census = {0};
    struct pair pair;

    for (uint32_t i = 0; i < runs.eager->op_count; i++) {
        pair_open(runs, i, &pair);
        if (!pair.replay || !pair.eager->probed || !pair.replay->probed)
            continue;
        for (uint32_t r = 0; r < region_count(pair.eager); r++) {
            if (pair.counterpart[r] == NO_REGION || output_write(&pair, r) == WRITE_NONE)
                continue;
            enum likeness likeness = likeness_of(&pair, r);

            if (census.counts[likeness]++ == 0)
                census.first[likeness] = pair.replay;
        }
    }
    return census;
}

static const char *why_missing(struct runs runs)
{
    return runs.replay->values_problem ? runs.replay->values_problem : runs.eager->values_problem;
}

struct obstacle gap_in_hashes(struct runs runs)
{
    struct census census = take_census(runs);
    const uint64_t *counts = census.counts;
    enum likeness worst = counts[UNLIKE] ? UNLIKE : UNKNOWN;
    const struct op *op = census.first[worst];
    struct text_builder reason;

    if (!op)
        return (struct obstacle){0};
    char *name = short_name(op_name(runs.replay, op));
    FILE *out = text_begin(&reason);

    fprintf(out, "the values are missing (%s), and hashes cannot tell a bug from %s: ",
            why_missing(runs), worst == UNLIKE ? "rounding" : "padding");
    fprintf(out,
            "%" PRIu64 " of %" PRIu64 " outputs %s, the first being that of %s in step %" PRIu64,
            counts[worst], counts[ALIKE] + counts[UNLIKE] + counts[UNKNOWN],
            worst == UNLIKE ? "differ" : INCOMPARABLE, name, op->step);
    if (worst == UNLIKE && counts[UNKNOWN])
        fprintf(out, "; %" PRIu64 " more " INCOMPARABLE, counts[UNKNOWN]);
    free(name);
    return (struct obstacle){text_end(&reason), must_format(KEEP_VALUES)};
}

char *cost_of_missing_values(struct runs runs)
{
    return must_format(
        "the values are missing (%s), so outputs were judged by their digests in the "
        "report; inputs, arguments, NaNs and infinities were not checked",
        why_missing(runs));
}
