#include "report/judge/align.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/judge/sequence.h"
#include "report/read/alloc.h"
#include "report/read/index_map.h"

enum {
    WEIGHT_OF_COPY = 60,
    WEIGHT_OF_KERNEL = 100,
    WEIGHT_OF_DOWNLOAD = 110,
    WEIGHT_OF_BEING_A_NODE = 20, /* over a warm-up launch of the same kernel */
    WEIGHT_OF_SAME_UPLOAD = 700, /* what the host sends is no replay's doing, so it may anchor */
    COST_OF_SKIPPED_WORK = 150,  /* more than any one pair gains */
    COST_OF_SKIPPED_DOWNLOAD = 1,
    REACH_OF_A_BODY = 256, /* how far back a conditional node looks for its partner */
};

enum direction { FROM_START, FROM_END };

struct aligner {
    struct runs runs;
    uint32_t *eager_keys; /* by kernel */
    uint32_t *replay_keys;
    bool *confirmed; /* by eager operation: data flow has vouched for its partner */
    struct index_map conditional_keys; /* of the kernels that conditional nodes launch */
};

static uint32_t *key_kernels(const struct run *run, struct index_map *names)
{
    uint32_t *keys = must_alloc(run->kernel_count, sizeof *keys);

    for (uint32_t i = 0; i < run->kernel_count; i++) {
        uint32_t *key =
            index_map_at(names, XXH3_64bits(run->kernel_names[i], strlen(run->kernel_names[i])));

        if (!*key)
            *key = OP_KIND_COUNT + (uint32_t)names->used;
        keys[i] = *key;
    }
    return keys;
}

static struct token token_for(const struct op *op, uint32_t index, const uint32_t *keys)
{
    static const uint16_t weights[OP_KIND_COUNT] = {
        [OP_KERNEL] = WEIGHT_OF_KERNEL,     [OP_UPLOAD] = WEIGHT_OF_KERNEL,
        [OP_DOWNLOAD] = WEIGHT_OF_DOWNLOAD, [OP_COPY] = WEIGHT_OF_COPY,
        [OP_MEMSET] = WEIGHT_OF_COPY,       [OP_OTHER] = WEIGHT_OF_COPY,
    };
    static const uint16_t skip_costs[OP_KIND_COUNT] = {
        [OP_KERNEL] = COST_OF_SKIPPED_WORK, [OP_DOWNLOAD] = COST_OF_SKIPPED_DOWNLOAD};
    enum op_kind kind = op_kind(op);
    struct token token = {
        .content = op->fingerprint,
        .key = kind == OP_KERNEL ? keys[op->site->op.kernel] : kind,
        .op = index,
        .weight = weights[kind] + (in_graph(op) ? WEIGHT_OF_BEING_A_NODE : 0),
        .weight_of_content = kind == OP_UPLOAD && !in_graph(op) ? WEIGHT_OF_SAME_UPLOAD : 0,
        .skip_cost = op->warm_up ? 0 : skip_costs[kind],
        .sure = in_graph(op) && kind == OP_KERNEL,
    };

    for (uint32_t r = 0; r < region_count(op); r++) {
        const struct region *region = op_region(op, r);

        if (!has_bit(op->site->steady, r))
            continue;
        token.extent += position_key(region->size);
        token.rows += region->rank > 1 ? position_key(region->shape[region->rank - 1]) : 0;
    }
    return token;
}

/* A launch that ran beside a capture is one that the graph lacks, so it stands for no step. */
static struct token *tokens_for(const struct run *run, struct stretch stretch, const uint32_t *keys,
                                enum direction direction, uint32_t *count)
{
    struct token *tokens = store_alloc(stretch.end - stretch.begin, sizeof *tokens);

    *count = 0;
    for (uint32_t n = 0; n < stretch.end - stretch.begin; n++) {
        uint32_t i = direction == FROM_START ? stretch.begin + n : stretch.end - 1 - n;
        const struct op *op = &run->ops[i];

        if (op->partner == NO_OP && !op->site->conditional &&
            !(op->beside_capture && op_kind(op) != OP_DOWNLOAD))
            tokens[(*count)++] = token_for(op, i, keys);
    }
    return tokens;
}

static void join(uint32_t eager, uint32_t replay, void *closure)
{
    struct aligner *aligner = closure;

    aligner->runs.eager->ops[eager].partner = replay;
    aligner->runs.replay->ops[replay].partner = eager;
}

static void pair_in_order(struct aligner *aligner, struct stretch eager, struct stretch replay,
                          enum direction direction)
{
    uint32_t a_count;
    uint32_t b_count;
    struct token *a =
        tokens_for(aligner->runs.eager, eager, aligner->eager_keys, direction, &a_count);
    struct token *b =
        tokens_for(aligner->runs.replay, replay, aligner->replay_keys, direction, &b_count);

    for (uint32_t i = 0; i < a_count; i++)
        if (index_map_get(&aligner->conditional_keys, a[i].key))
            a[i].skip_cost = 0;
    /* With steps to spare, the eager run would otherwise gain by giving its first to the warm-up.
     */
    for (uint32_t i = 0; direction == FROM_START && i < b_count; i++) {
        const struct op *op = &aligner->runs.replay->ops[b[i].op];

        if (op->warm_up && op_kind(op) != OP_UPLOAD)
            b[i].weight = 0;
    }
    sequence_pair((struct sequences){a, b, a_count, b_count,
                                     direction == FROM_END ? ENDS_TOGETHER : ENDS_ANYWHERE},
                  join, aligner);
    store_free(a);
    store_free(b);
}

static uint32_t next_download(const struct run *run, uint32_t from)
{
    while (from < run->op_count && op_kind(&run->ops[from]) != OP_DOWNLOAD)
        from++;
    return from;
}

static bool downloads_alike(struct runs runs, const struct op *eager, const struct op *replay)
{
    if (!region_count(eager) || !region_count(replay) ||
        op_region(eager, 0)->size == op_region(replay, 0)->size)
        return true;
    uint32_t eager_writer = eager->seen[0].writer;
    uint32_t replay_writer = replay->seen[0].writer;

    return eager_writer != NO_OP && replay_writer != NO_OP &&
           (in_graph(&runs.replay->ops[replay_writer]) ||
            same_operation(runs, &runs.eager->ops[eager_writer], &runs.replay->ops[replay_writer]));
}

static bool downloads_correspond(struct runs runs)
{
    uint32_t e = next_download(runs.eager, 0);
    uint32_t r = next_download(runs.replay, 0);

    for (; e < runs.eager->op_count && r < runs.replay->op_count;
         e = next_download(runs.eager, e + 1), r = next_download(runs.replay, r + 1))
        if (!downloads_alike(runs, &runs.eager->ops[e], &runs.replay->ops[r]))
            return false;
    return e == runs.eager->op_count && r == runs.replay->op_count;
}

/* Within a step the real work comes last, after any warm-up. */
static void pair_step_by_step(struct aligner *aligner)
{
    struct runs runs = aligner->runs;
    struct stretch eager = {0, next_download(runs.eager, 0)};
    struct stretch replay = {0, next_download(runs.replay, 0)};

    while (eager.end < runs.eager->op_count) {
        join(eager.end, replay.end, aligner);
        pair_in_order(aligner, eager, replay, FROM_END);
        eager = (struct stretch){eager.end + 1, next_download(runs.eager, eager.end + 1)};
        replay = (struct stretch){replay.end + 1, next_download(runs.replay, replay.end + 1)};
    }
    pair_in_order(aligner, eager, replay, FROM_START);
}

static void part(struct runs runs, struct op *eager)
{
    if (eager->partner != NO_OP)
        runs.replay->ops[eager->partner].partner = NO_OP;
    eager->partner = NO_OP;
}

static uint32_t writer_of(const struct op *download)
{
    return region_count(download) ? download->seen[0].writer : NO_OP;
}

/* An unpaired download next to `paired` that reads what `wanted` wrote, or NO_OP. */
static uint32_t find_download_of(const struct run *run, uint32_t paired, uint32_t wanted)
{
    for (int step = -1; wanted != NO_OP && step <= 1; step += 2)
        for (uint32_t i = paired + step; i < run->op_count && i > wanted; i += step) {
            const struct op *op = &run->ops[i];

            if (op_kind(op) == OP_DOWNLOAD && op->partner != NO_OP)
                break;
            if (op_kind(op) == OP_DOWNLOAD && writer_of(op) == wanted)
                return i;
        }
    return NO_OP;
}

/* Of two read-backs in a row, order cannot say which one the other run makes too. */
static void settle_downloads(struct aligner *aligner)
{
    struct runs runs = aligner->runs;

    for (uint32_t e = 0; e < runs.eager->op_count; e++) {
        struct op *eager = &runs.eager->ops[e];
        uint32_t r = eager->partner;

        if (op_kind(eager) != OP_DOWNLOAD || r == NO_OP)
            continue;
        uint32_t eager_writer = writer_of(eager);
        uint32_t replay_writer = writer_of(&runs.replay->ops[r]);

        if (eager_writer == NO_OP || replay_writer == NO_OP ||
            runs.eager->ops[eager_writer].partner == replay_writer)
            continue;
        uint32_t better_eager =
            find_download_of(runs.eager, e, runs.replay->ops[replay_writer].partner);
        uint32_t better_replay =
            find_download_of(runs.replay, r, runs.eager->ops[eager_writer].partner);

        if (better_eager == NO_OP && better_replay == NO_OP)
            continue;
        part(runs, eager);
        join(better_eager == NO_OP ? e : better_eager, better_eager == NO_OP ? better_replay : r,
             aligner);
    }
}

static bool is_branch_node(const struct run *run, const struct op *op)
{
    return in_graph(op) && run->graphs[op->site->graph - 1].concurrent;
}

/* Branches may be listed in another order than the eager run's, with the same kernels in each. */
static bool may_swap_branches(const struct aligner *aligner, uint32_t eager_index,
                              const struct op *replay)
{
    struct runs runs = aligner->runs;
    const struct op *eager = &runs.eager->ops[eager_index];

    return is_branch_node(runs.replay, replay) && same_operation(runs, eager, replay) &&
           !aligner->confirmed[eager_index] &&
           (replay->partner == NO_OP || !aligner->confirmed[replay->partner]) &&
           (eager->partner == NO_OP || runs.replay->ops[eager->partner].replay == replay->replay);
}

static bool does_device_work(const struct op *op)
{
    return op_kind(op) != OP_UPLOAD && !op->beside_capture && !op->warm_up &&
           !op->site->conditional;
}

/* What partners read was written by partners, even if cuBLAS chose another kernel for the job. */
static void pair_writers(struct aligner *aligner, uint32_t reader, struct stretch eager_step,
                         struct stretch replay_step)
{
    struct runs runs = aligner->runs;
    struct pair pair;

    pair_open(runs, reader, &pair);
    for (uint32_t e = 0; pair.replay && e < region_count(pair.eager); e++) {
        if (!pair_is_steady(&pair, e))
            continue;
        uint32_t eager_writer = pair.eager->seen[e].writer;
        uint32_t replay_writer = pair.replay->seen[pair.counterpart[e]].writer;

        if (eager_writer == NO_OP || replay_writer == NO_OP || eager_writer < eager_step.begin ||
            replay_writer < replay_step.begin)
            continue;
        struct op *eager = &runs.eager->ops[eager_writer];
        struct op *replay = &runs.replay->ops[replay_writer];
        bool both_free = eager->partner == NO_OP && replay->partner == NO_OP &&
                         does_device_work(eager) && does_device_work(replay);

        if (eager->partner != replay_writer && !both_free &&
            !may_swap_branches(aligner, eager_writer, replay))
            continue;
        part(runs, eager);
        if (replay->partner != NO_OP)
            part(runs, &runs.eager->ops[replay->partner]);
        join(eager_writer, replay_writer, aligner);
        aligner->confirmed[eager_writer] = true;
    }
}

/* Backwards, so that a chain of unlike kernels is paired link by link. */
static void pair_by_flow(struct aligner *aligner, struct stretch eager, struct stretch replay)
{
    for (uint32_t i = eager.end; i-- > eager.begin;)
        pair_writers(aligner, i, eager, replay);
}

static void refine_step(struct aligner *aligner, struct stretch eager, struct stretch replay)
{
    const struct run *run = aligner->runs.replay;
    struct stretch branches = {replay.end, replay.begin};

    pair_by_flow(aligner, eager, replay);
    for (uint32_t i = replay.begin; i < replay.end; i++)
        if (run->ops[i].partner == NO_OP && is_branch_node(run, &run->ops[i]))
            branches = (struct stretch){(uint32_t)smaller(branches.begin, i), i + 1};
    if (branches.begin < branches.end) {
        pair_in_order(aligner, eager, branches, FROM_END);
        pair_by_flow(aligner, eager, replay);
    }
}

static void refine(struct aligner *aligner)
{
    struct runs runs = aligner->runs;
    struct stretch eager = {0, 0};
    struct stretch replay = {0, 0};

    for (uint32_t i = 0; i < runs.eager->op_count; i++) {
        const struct op *op = &runs.eager->ops[i];

        if (op_kind(op) != OP_DOWNLOAD || op->partner == NO_OP)
            continue;
        eager = (struct stretch){eager.end, i + 1};
        replay = (struct stretch){replay.end, op->partner + 1};
        refine_step(aligner, eager, replay);
    }
    pair_by_flow(aligner, (struct stretch){eager.end, runs.eager->op_count},
                 (struct stretch){replay.end, runs.replay->op_count});
}

static void find_conditional_keys(struct aligner *aligner)
{
    const struct run *run = aligner->runs.replay;

    for (const struct op *op = run->ops; op < run->ops + run->op_count; op++)
        if (op->site->conditional && op_kind(op) == OP_KERNEL)
            *index_map_at(&aligner->conditional_keys, aligner->replay_keys[op->site->op.kernel]) =
                1;
}

/* What a loop's body leaves is the work of its last turn. */
static void pair_conditional_nodes(struct aligner *aligner)
{
    struct runs runs = aligner->runs;
    uint32_t bound = runs.eager->op_count;

    for (uint32_t r = runs.replay->op_count; r-- > 0;) {
        const struct op *node = &runs.replay->ops[r];

        for (uint32_t e = bound;
             node->site->conditional && node->partner == NO_OP && e > 0 &&
             bound - e < REACH_OF_A_BODY && runs.eager->ops[e - 1].partner == NO_OP;
             e--)
            if (op_kind(node) == OP_KERNEL && same_operation(runs, &runs.eager->ops[e - 1], node))
                join(e - 1, r, aligner);
        bound = node->partner == NO_OP ? bound : node->partner;
    }
}

void align_runs(struct runs runs)
{
    struct index_map names = {0};
    struct aligner aligner = {.runs = runs};

    aligner.eager_keys = key_kernels(runs.eager, &names);
    aligner.replay_keys = key_kernels(runs.replay, &names);
    aligner.confirmed = store_alloc(runs.eager->op_count, sizeof *aligner.confirmed);
    find_conditional_keys(&aligner);
    /* Where one run reads back more often or stops sooner, the steps themselves must be found. */
    if (downloads_correspond(runs))
        pair_step_by_step(&aligner);
    else
        pair_in_order(&aligner, (struct stretch){0, runs.eager->op_count},
                      (struct stretch){0, runs.replay->op_count}, FROM_START);
    settle_downloads(&aligner);
    refine(&aligner);
    pair_conditional_nodes(&aligner);
    index_map_free(&aligner.conditional_keys);
    index_map_free(&names);
    free(aligner.eager_keys);
    free(aligner.replay_keys);
    store_free(aligner.confirmed);
}
