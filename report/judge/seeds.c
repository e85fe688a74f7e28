#include "report/judge/seeds.h"

/* A generator's state is a seed and an offset, which stand side by side in the arguments. */
enum { WORD = 8, STATE_WORDS = 2 };

struct state {
    uint32_t regions[STATE_WORDS];
};

/* Takes over `snapshot`. */
static bool read_word(struct snapshot snapshot, uint64_t offset, uint64_t *word)
{
    bool found = snapshot.form == SNAPSHOT_VALUES && offset + WORD <= snapshot.size;

    if (found)
        *word = load_bits(snapshot.data, offset, WORD);
    snapshot_free(&snapshot);
    return found;
}

/* A word that only the node points to, and that the host sets from outside the graph. */
static bool is_state_word(const struct pair *pair, uint32_t region)
{
    const struct region *word = op_region(pair->replay, region);
    uint32_t writer = pair->replay->seen[region].writer;

    for (uint32_t e = 0; e < region_count(pair->eager); e++)
        if (pair->counterpart[e] == (int)region)
            return false;
    return word->arg_count && (word->size == WORD || !word->rank) && !dtype_is_float(word->dtype) &&
           !has_bit(pair->replay->site->writes, region) && writer != NO_OP &&
           !in_graph(&pair->runs.replay->ops[writer]);
}

static bool find_state(const struct pair *pair, struct state *state)
{
    const struct op *node = pair->replay;

    for (uint32_t seed = 0; seed < region_count(node); seed++)
        for (uint32_t offset = 0; offset < region_count(node); offset++)
            if (op_region(node, seed)->args[0] + WORD == op_region(node, offset)->args[0] &&
                is_state_word(pair, seed) && is_state_word(pair, offset)) {
                *state = (struct state){{seed, offset}};
                return true;
            }
    return false;
}

static bool has_drawn_before(const struct run *run, const struct op *draw)
{
    for (const struct op *op = run->ops; op < draw; op++)
        if (op->partner != NO_OP && in_graph(op) && op_kind(op) == OP_KERNEL &&
            op->site->op.kernel == draw->site->op.kernel)
            return true;
    return false;
}

static bool is_stuck(const struct run *run, const struct op *draw, struct state state)
{
    if (draw->next_launch == NO_OP || run->ops[draw->next_launch].site != draw->site)
        return false;
    for (int i = 0; i < STATE_WORDS; i++)
        if (!values_equal(run->values, draw->seen[state.regions[i]].before,
                          run->ops[draw->next_launch].seen[state.regions[i]].before))
            return false;
    return true;
}

/* Where only digests were kept, the eager run's word is digested too. */
static bool holds_other_word(const struct run *run, const struct op *draw, uint32_t region,
                             struct other_seed *seed)
{
    struct snapshot held = load_before(run, draw, region);

    if (held.form != SNAPSHOT_DIGESTS) {
        seed->replay_known = read_word(held, 0, &seed->replay);
        return seed->replay_known && seed->replay != seed->eager;
    }
    struct snapshot passed = {.form = SNAPSHOT_VALUES, .size = WORD, .data = &seed->eager};
    bool differs = held.size == WORD && snapshot_hash(&held) != snapshot_hash(&passed);

    snapshot_free(&held);
    return differs;
}

struct other_seed find_other_seed(struct runs runs, const struct finding *finding)
{
    const struct op *draw = finding->replay;
    struct other_seed seed = {0};
    struct state state;
    struct pair pair;

    if (op_kind(finding->eager) != OP_KERNEL || !in_graph(draw) ||
        finding->inputs.state == INPUTS_DIFFER || has_drawn_before(runs.replay, draw))
        return seed;
    pair_open(runs, (uint32_t)(finding->eager - runs.eager->ops), &pair);
    if (!pair.same_kernel || !find_state(&pair, &state) || is_stuck(runs.replay, draw, state))
        return seed;
    for (int i = 0; !seed.writer && i < STATE_WORDS; i++) {
        uint32_t region = state.regions[i];

        if (read_word(values_load_arguments(runs.eager->values, pair.eager->site->args),
                      op_region(draw, region)->args[0], &seed.eager) &&
            holds_other_word(runs.replay, draw, region, &seed))
            seed.writer = &runs.replay->ops[draw->seen[region].writer];
    }
    return seed;
}
