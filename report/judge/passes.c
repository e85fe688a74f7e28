#include "report/judge/passes.h"

#include <stdlib.h>

#include "report/judge/sharing.h"
#include "report/read/alloc.h"
#include "report/read/flow.h"
#include "report/read/graphs.h"

enum {
    SPARE_STARTS = 64, /* to try on each side, besides those of NEAR_PASSES whole passes */
    NEAR_PASSES = 4,
    MOST_EXTRA_KERNELS = 8, /* in a row, that a pass has and the graph lacks */
    BRANCH_REACH = 64,      /* how far ahead a branch's next node may be listed */
    EFFORT_PER_OP = 32,
    SPARE_EFFORT = 1 << 20,
    EFFORT_OF_LOADING = 16,
};

struct passes {
    struct run *run;
    uint64_t effort;
    uint32_t *direct; /* the direct kernels, by key and then in order */
    uint32_t direct_count;
    uint32_t *strays; /* the kernels that ran beside a capture, in order */
    uint32_t stray_count;
    struct index_map overwritten; /* by site and region: old contents were seen not to matter */

    const struct launch *launch;
    const struct graph *graph;
    struct stretch near_launch; /* what is left to try of `direct` */
    struct stretch near_capture;
    struct stretch joined;
};

static uint64_t key_of(const struct op *op)
{
    const struct operation *described = &op->site->op;
    uint64_t key = described->kernel;

    for (int i = 0; i < 3; i++)
        key = position_key(key) + ((uint64_t)described->grid[i] << 32 | described->block[i]);
    return key;
}

static int by_key(const void *left, const void *right, void *closure)
{
    const struct op *ops = closure;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = order_of(key_of(&ops[a]), key_of(&ops[b]));

    return order ? order : order_of(a, b);
}

static bool is_direct_kernel(const struct op *op)
{
    return op_kind(op) == OP_KERNEL && !in_graph(op) && !op->beside_capture && op->probed;
}

struct passes *passes_create(struct run *run)
{
    struct passes *passes = must_alloc(1, sizeof *passes);

    passes->run = run;
    for (uint32_t i = 0; i < run->op_count; i++)
        if (is_direct_kernel(&run->ops[i]))
            *APPEND(passes->direct, passes->direct_count) = i;
        else if (op_kind(&run->ops[i]) == OP_KERNEL && run->ops[i].beside_capture)
            *APPEND(passes->strays, passes->stray_count) = i;
    if (passes->direct_count)
        qsort_r(passes->direct, passes->direct_count, sizeof *passes->direct, by_key, run->ops);
    return passes;
}

void passes_free(struct passes *passes)
{
    index_map_free(&passes->overwritten);
    free(passes->direct);
    free(passes->strays);
    free(passes);
}

bool passes_exhausted(const struct passes *passes)
{
    return passes->effort > SPARE_EFFORT + (uint64_t)EFFORT_PER_OP * passes->run->op_count;
}

/* Where in `direct` a kernel with this key would stand, had it been operation `index`. */
static uint32_t place_of(const struct passes *passes, uint64_t key, uint32_t index)
{
    uint32_t low = 0;

    for (uint32_t high = passes->direct_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        uint64_t found = key_of(&passes->run->ops[passes->direct[middle]]);

        if (found < key || (found == key && passes->direct[middle] < index))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t next_free_kernel(const struct passes *passes, uint32_t from)
{
    const struct op *ops = passes->run->ops;

    while (from < passes->launch->ops.end &&
           (op_kind(&ops[from]) != OP_KERNEL || ops[from].partner != NO_OP))
        from++;
    return from;
}

void passes_search(struct passes *passes, const struct launch *launch)
{
    const struct op *ops = passes->run->ops;
    uint64_t reach = SPARE_STARTS;

    passes->launch = launch;
    passes->graph = &passes->run->graphs[launch->graph - 1];
    passes->near_launch = passes->near_capture = (struct stretch){0, 0};
    uint32_t first = next_free_kernel(passes, launch->ops.begin);
    if (first == launch->ops.end || !ops[first].probed || ops[first].around)
        return;
    uint64_t key = key_of(&ops[first]);

    for (uint32_t i = first; i < launch->ops.end; i++)
        reach += key_of(&ops[i]) == key ? NEAR_PASSES : 0;
    uint32_t lowest = place_of(passes, key, 0);
    uint32_t here = place_of(passes, key, first);
    uint32_t capture = place_of(passes, key, passes->graph->instantiated_at);

    passes->near_launch =
        (struct stretch){here - (uint32_t)smaller(reach, here - lowest),
                         (uint32_t)smaller(here + reach, place_of(passes, key, NO_OP))};
    passes->near_capture = (struct stretch){capture - (uint32_t)smaller(reach, capture - lowest),
                                            (uint32_t)smaller(capture, passes->near_launch.begin)};
}

static bool uses_graph_memory(const struct passes *passes, const struct op *op)
{
    for (uint32_t r = 0; r < region_count(op); r++) {
        uint64_t address = op_region(op, r)->address;

        if (has_bit(op->site->steady, r) &&
            graph_next_pointer(passes->graph, address - 1) == address)
            return true;
    }
    return false;
}

const struct op *passes_find_stray(const struct passes *passes, const struct op *like)
{
    struct stretch capture = passes->graph->capture;

    for (uint32_t i = 0; i < passes->stray_count && passes->strays[i] < capture.end; i++) {
        const struct op *stray = &passes->run->ops[passes->strays[i]];

        if (passes->strays[i] >= capture.begin && (!like || key_of(like) == key_of(stray)) &&
            uses_graph_memory(passes, stray))
            return stray;
    }
    return NULL;
}

enum likeness { ALIKE, UNLIKE, UNSEEN };

/* Of two blobs of a region, as far as it is the graph's buffer and not a neighbour. */
static enum likeness likeness_of(const struct passes *passes, const struct pair *pair, uint32_t e,
                                 uint64_t eager_blob, uint64_t replay_blob)
{
    struct values *values = passes->run->values;
    const struct region *eager = op_region(pair->eager, e);
    const struct region *replay = op_region(pair->replay, (uint32_t)pair->counterpart[e]);
    uint64_t size = graph_extent(passes->graph, replay).end - replay->address;

    if (!eager_blob || !replay_blob)
        return UNSEEN;
    if (values_equal(values, eager_blob, replay_blob))
        return ALIKE;
    if (eager->size == replay->size ? size == replay->size
                                    : eager->bounds == replay->bounds && has_own_bounds(eager))
        return UNLIKE;
    struct snapshot a = values_load(values, eager_blob, eager->size);
    struct snapshot b = values_load(values, replay_blob, replay->size);

    a.size = b.size = smaller(size, eager->size);
    uint8_t *differing = mask_of_change(&a, &b);
    enum likeness likeness = !differing ? UNSEEN : memchr(differing, 1, a.size) ? UNLIKE : ALIKE;

    free(differing);
    snapshot_free(&a);
    snapshot_free(&b);
    return likeness;
}

static enum likeness likeness_before(const struct passes *passes, const struct pair *pair,
                                     uint32_t e)
{
    return likeness_of(passes, pair, e, pair->eager->seen[e].before,
                       pair->replay->seen[pair->counterpart[e]].before);
}

static bool is_written(const struct pair *pair, uint32_t e)
{
    return has_bit(pair->eager->site->writes, e) ||
           has_bit(pair->replay->site->writes, (uint32_t)pair->counterpart[e]);
}

static uint64_t output_key(const struct pair *pair, uint32_t e)
{
    return (uintptr_t)pair->replay->site + (uint64_t)pair->counterpart[e];
}

/* An output and a state that is updated in place look alike. It is an output if the kernel never
 * reads it, if it is a new tensor, or if the node was seen to leave the same result in it whatever
 * it found there. */
static bool is_overwritten(const struct passes *passes, const struct pair *pair, uint32_t e)
{
    const struct op *node = pair->replay;
    int r = pair->counterpart[e];
    const struct op *next =
        node->next_launch == NO_OP ? NULL : &passes->run->ops[node->next_launch];

    return op_region(pair->eager, e)->write_only ||
           (has_own_bounds(op_region(pair->eager, e)) && pair->eager->seen[e].writer == NO_OP) ||
           index_map_get(&passes->overwritten, output_key(pair, e)) ||
           (next && next->probed && changed(&node->seen[r]) && !changed(&next->seen[r]));
}

static bool has_pointer(const struct op *op, uint64_t address)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        if (op_region(op, r)->address == address)
            return true;
    return false;
}

bool reads_from_graph_kernel(const struct run *run, const struct op *op)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        if (has_bit(op->site->steady, r) && op->seen[r].writer != NO_OP &&
            !in_graph(&run->ops[op->seen[r].writer]) &&
            run->ops[op->seen[r].writer].partner != NO_OP)
            return true;
    return false;
}

/* Whether the pass itself made this input: by a kernel of the graph, or one that the graph lost. */
static bool comes_from_pass(const struct passes *passes, const struct pair *pair, uint32_t e)
{
    const struct run *run = passes->run;
    uint32_t writer = pair->eager->seen[e].writer;

    if (writer == NO_OP || writer < passes->joined.begin)
        return false;
    const struct op *op = &run->ops[writer];

    if (op->partner != NO_OP)
        return has_pointer(&run->ops[op->partner],
                           op_region(pair->replay, (uint32_t)pair->counterpart[e])->address);
    return op_kind(op) == OP_KERNEL && reads_from_graph_kernel(run, op);
}

static bool has_other_inputs(struct passes *passes, const struct pair *pair)
{
    bool fed_by_pass = false;
    bool other_state = false;

    for (uint32_t e = 0; e < region_count(pair->eager); e++) {
        if (!pair_is_steady(pair, e))
            continue;
        const struct region *eager = op_region(pair->eager, e);
        const struct region *replay = op_region(pair->replay, (uint32_t)pair->counterpart[e]);

        passes->effort += has_own_bounds(eager) ? 1 : EFFORT_OF_LOADING;
        if (eager->bounds == BOUNDS_TENSOR && replay->bounds == BOUNDS_TENSOR &&
            eager->size != replay->size)
            return true;
        if (comes_from_pass(passes, pair, e)) {
            fed_by_pass = true;
        } else if (!eager->shared && likeness_before(passes, pair, e) == UNLIKE) {
            if (!is_written(pair, e))
                return true;
            if (likeness_of(passes, pair, e, blob_after(&pair->eager->seen[e]),
                            blob_after(&pair->replay->seen[pair->counterpart[e]])) == UNLIKE)
                other_state |= !is_overwritten(passes, pair, e);
            else
                *index_map_at(&passes->overwritten, output_key(pair, e)) = 1;
        }
    }
    return other_state && !fed_by_pass;
}

/* Memory that no probe saw whole is the same if it is as one upload left it, as weights are. */
static bool is_one_upload(const struct pair *pair, uint32_t e)
{
    uint32_t writer = pair->eager->seen[e].writer;
    int r = pair->counterpart[e];

    return writer != NO_OP && writer == pair->replay->seen[r].writer &&
           op_kind(&pair->runs.eager->ops[writer]) == OP_UPLOAD &&
           op_region(pair->eager, e)->address == op_region(pair->replay, (uint32_t)r)->address;
}

bool passes_inputs_surely_equal(const struct passes *passes, const struct pair *pair)
{
    uint64_t matched = 0;

    if (pair->eager->site->op.incomplete || pair->replay->site->op.incomplete ||
        reaches_shared_memory(passes->run, pair->eager))
        return false;
    for (uint32_t e = 0; e < region_count(pair->eager); e++) {
        const struct region *region = op_region(pair->eager, e);

        if (pair->counterpart[e] != NO_REGION)
            matched |= UINT64_C(1) << pair->counterpart[e];
        if (!pair_is_steady(pair, e))
            continue;
        enum likeness likeness = likeness_before(passes, pair, e);

        if (region->host_visible ||
            (likeness == UNLIKE && !(is_written(pair, e) && is_overwritten(passes, pair, e))) ||
            ((likeness == UNSEEN || (region->bounds == BOUNDS_WINDOW && !is_written(pair, e))) &&
             !is_one_upload(pair, e)))
            return false;
    }
    /* A graph may be handed in memory what a direct launch takes by value, as a seed is. */
    for (uint32_t r = 0; r < region_count(pair->replay); r++)
        if (!has_bit(matched, r) && pair->replay->seen[r].writer != NO_OP &&
            pair->replay->seen[r].writer >= passes->graph->capture.begin)
            return false;
    return true;
}

static bool try_to_join(struct passes *passes, uint32_t direct, uint32_t node)
{
    struct op *ops = passes->run->ops;
    struct pair pair;

    if (key_of(&ops[direct]) != key_of(&ops[node]))
        return false;
    ops[direct].partner = node;
    pair_open((struct runs){passes->run, passes->run}, direct, &pair);
    if (has_other_inputs(passes, &pair))
        ops[direct].partner = NO_OP;
    else
        ops[node].partner = direct;
    return ops[node].partner != NO_OP;
}

static bool join_some_node(struct passes *passes, uint32_t direct, uint32_t first_free)
{
    uint32_t node = first_free;

    for (int left = passes->graph->concurrent ? BRANCH_REACH : 1;
         left > 0 && node < passes->launch->ops.end; left--) {
        if (try_to_join(passes, direct, node))
            return true;
        node = next_free_kernel(passes, node + 1);
    }
    return false;
}

static bool join_pass(struct passes *passes, uint32_t start)
{
    const struct run *run = passes->run;
    uint32_t node = next_free_kernel(passes, passes->launch->ops.begin);
    uint32_t extra = 0;

    passes->joined = (struct stretch){start, start + 1};
    if (!try_to_join(passes, start, node))
        return false;
    while ((node = next_free_kernel(passes, node)) < passes->launch->ops.end) {
        uint32_t direct = passes->joined.end;

        if (direct == run->op_count || in_graph(&run->ops[direct]) || extra > MOST_EXTRA_KERNELS)
            return false;
        passes->joined.end++;
        passes->effort++;
        if (is_direct_kernel(&run->ops[direct]) && join_some_node(passes, direct, node))
            extra = 0;
        else
            extra += op_kind(&run->ops[direct]) == OP_KERNEL;
    }
    return true;
}

void passes_part(struct passes *passes)
{
    struct op *ops = passes->run->ops;

    for (uint32_t i = passes->joined.begin; i < passes->joined.end; i++)
        if (ops[i].partner != NO_OP) {
            ops[ops[i].partner].partner = NO_OP;
            ops[i].partner = NO_OP;
        }
    passes->joined = (struct stretch){0, 0};
}

bool passes_next(struct passes *passes, struct stretch *pass)
{
    for (;;) {
        struct stretch *left = passes->near_launch.begin < passes->near_launch.end
                                   ? &passes->near_launch
                                   : &passes->near_capture;

        passes_part(passes);
        if (left->begin >= left->end || passes_exhausted(passes))
            return false;
        if (join_pass(passes, passes->direct[--left->end])) {
            *pass = passes->joined;
            return true;
        }
    }
}
