#include "report/judge/lanes.h"

#include <stdlib.h>

#include "report/judge/align.h"
#include "report/read/alloc.h"
#include "report/read/flow.h"

enum { MOST_LANES = 128, NO_LANE = UINT8_MAX, TURNS_OF_A_TEAM = 4 };

enum division { BY_TEAM, BY_THREAD, DIVISION_COUNT };

/* What a lane does, sends and computes. Each only breaks ties in the one before. */
enum trait { TRAIT_KERNELS, TRAIT_UPLOADS, TRAIT_OUTPUTS, TRAIT_COUNT };

struct lanes {
    struct run *run;
    uint8_t *of_op;
    uint32_t count;
    uint8_t merged_into[MOST_LANES];
    uint8_t partner[MOST_LANES];
    /* By writer and reader. */
    uint32_t handovers[MOST_LANES][MOST_LANES];
    uint32_t turns[MOST_LANES][MOST_LANES]; /* handovers that follow one the other way */
    bool gave_last[MOST_LANES][MOST_LANES];
};

struct trait_set {
    struct index_map members;
    uint64_t *items;
    uint32_t count;
};

static void count_handovers(struct lanes *lanes, uint32_t index)
{
    const struct run *run = lanes->run;
    const struct op *op = &run->ops[index];

    for (uint32_t r = 0; r < region_count(op); r++) {
        if (op->seen[r].writer == NO_OP || !has_bit(op->site->steady, r))
            continue;
        uint8_t from = lanes->of_op[op->seen[r].writer];
        uint8_t to = lanes->of_op[index];

        lanes->handovers[from][to]++;
        lanes->turns[from][to] += !lanes->gave_last[from][to];
        lanes->gave_last[to][from] = false;
        lanes->gave_last[from][to] = true;
    }
}

/* Threads past the limit share the last lane. */
static struct lanes *lanes_create(struct run *run)
{
    struct lanes *lanes = must_alloc(1, sizeof *lanes);
    struct index_map numbers = {0};

    lanes->run = run;
    lanes->of_op = store_alloc(run->op_count, sizeof *lanes->of_op);
    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct launch *launch = launch_of(run, &run->ops[i]);
        uint32_t *number = index_map_at(&numbers, (uint64_t)launch->context << 32 | launch->thread);

        if (!*number)
            *number = lanes->count = (uint32_t)smaller(lanes->count + 1, MOST_LANES);
        lanes->of_op[i] = (uint8_t)(*number - 1);
        count_handovers(lanes, i);
    }
    index_map_free(&numbers);
    return lanes;
}

static void lanes_free(struct lanes *lanes)
{
    store_free(lanes->of_op);
    free(lanes);
}

static void merge(struct lanes *lanes, uint8_t from, uint8_t into)
{
    for (uint32_t i = 0; i < lanes->count; i++)
        if (lanes->merged_into[i] == from)
            lanes->merged_into[i] = into;
}

static void divide(struct lanes *lanes, enum division division)
{
    for (uint32_t i = 0; i < lanes->count; i++) {
        lanes->merged_into[i] = (uint8_t)i;
        lanes->partner[i] = NO_LANE;
    }
    for (uint32_t a = 0; division == BY_TEAM && a < lanes->count; a++)
        for (uint32_t b = a + 1; b < lanes->count; b++)
            if (lanes->turns[a][b] + lanes->turns[b][a] >= TURNS_OF_A_TEAM)
                merge(lanes, lanes->merged_into[b], lanes->merged_into[a]);
}

static uint8_t lane_of(const struct lanes *lanes, uint32_t op)
{
    return lanes->merged_into[lanes->of_op[op]];
}

static void add_trait(struct trait_set *set, uint64_t item)
{
    if ((*index_map_at(&set->members, item))++ == 0)
        *STORE_APPEND(set->items, set->count) = item;
}

static uint64_t hash_of_name(const char *name)
{
    uint64_t hash = 0;

    while (*name)
        hash = position_key(hash) + (unsigned char)*name++;
    return hash;
}

/* By lane, and then by trait. */
static struct trait_set *gather_traits(const struct lanes *lanes)
{
    const struct run *run = lanes->run;
    struct trait_set *sets = must_alloc((size_t)lanes->count * TRAIT_COUNT, sizeof *sets);
    uint64_t *names = must_alloc(run->kernel_count, sizeof *names);

    for (uint32_t k = 0; k < run->kernel_count; k++)
        names[k] = hash_of_name(run->kernel_names[k]);
    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct op *op = &run->ops[i];
        struct trait_set *own = &sets[(size_t)lane_of(lanes, i) * TRAIT_COUNT];

        add_trait(&own[TRAIT_KERNELS],
                  op_kind(op) == OP_KERNEL ? names[op->site->op.kernel] : op_kind(op));
        if (op->fingerprint)
            add_trait(&own[op_kind(op) == OP_UPLOAD ? TRAIT_UPLOADS : TRAIT_OUTPUTS],
                      op->fingerprint);
    }
    free(names);
    return sets;
}

static void free_traits(struct trait_set *sets, uint32_t lane_count)
{
    for (uint32_t i = 0; i < lane_count * TRAIT_COUNT; i++) {
        index_map_free(&sets[i].members);
        store_free(sets[i].items);
    }
    free(sets);
}

static double likeness(const struct trait_set *a, const struct trait_set *b)
{
    static const double weights[TRAIT_COUNT] = {4, 2, 1};
    double sum = 0;

    for (int trait = 0; trait < TRAIT_COUNT; trait++) {
        uint32_t common = 0;

        for (uint32_t i = 0; i < a[trait].count; i++)
            common += index_map_get(&b[trait].members, a[trait].items[i]) != 0;
        if (common)
            sum += weights[trait] * common / (a[trait].count + b[trait].count - common);
    }
    return sum;
}

/* The best fits are taken first, and ties go by order. */
static void pair_lanes(struct lanes *eager, struct lanes *replay)
{
    struct trait_set *eager_traits = gather_traits(eager);
    struct trait_set *replay_traits = gather_traits(replay);
    uint32_t cells = eager->count * replay->count;
    double *fits = must_alloc(cells, sizeof *fits);

    for (uint32_t i = 0; i < cells; i++)
        fits[i] = likeness(&eager_traits[(size_t)(i / replay->count) * TRAIT_COUNT],
                           &replay_traits[(size_t)(i % replay->count) * TRAIT_COUNT]);
    for (uint32_t best = 0; best < cells;) {
        best = cells;
        for (uint32_t i = 0; i < cells; i++)
            if (eager->partner[i / replay->count] == NO_LANE &&
                replay->partner[i % replay->count] == NO_LANE &&
                fits[i] > (best < cells ? fits[best] : 0))
                best = i;
        if (best < cells) {
            eager->partner[best / replay->count] = (uint8_t)(best % replay->count);
            replay->partner[best % replay->count] = (uint8_t)(best / replay->count);
        }
    }
    free(fits);
    free_traits(eager_traits, eager->count);
    free_traits(replay_traits, replay->count);
}

/* A thread that only one run has, such as a loader's, joins the lane that it works with most. */
static void adopt_orphans(struct lanes *lanes)
{
    for (uint32_t orphan = 0; orphan < lanes->count; orphan++) {
        uint8_t home = NO_LANE;
        uint32_t most = 0;

        for (uint32_t other = 0; other < lanes->count; other++) {
            uint32_t handovers = lanes->handovers[orphan][other] + lanes->handovers[other][orphan];

            if (lanes->partner[lanes->merged_into[other]] != NO_LANE && handovers > most) {
                home = lanes->merged_into[other];
                most = handovers;
            }
        }
        if (home != NO_LANE && lanes->partner[lanes->merged_into[orphan]] == NO_LANE)
            merge(lanes, lanes->merged_into[orphan], home);
    }
}

/* One lane as a run of its own, which borrows all but its operations. */
struct view {
    struct run run;
    uint32_t *origins; /* each operation's index in the whole run */
    struct pool sightings;
};

/* Another thread's capture makes no warm-up of this lane's work, and loses none of it. */
static void keep_own_captures(struct view *view)
{
    const struct graph *next = NULL; /* the lane's next graph, while that is not yet instantiated */
    bool launches_graphs = false;

    for (uint32_t i = 0; i < view->run.op_count; i++)
        launches_graphs |= in_graph(&view->run.ops[i]);
    for (uint32_t i = view->run.op_count; i-- > 0;) {
        struct op *op = &view->run.ops[i];

        if (in_graph(op)) {
            next = &view->run.graphs[op->site->graph - 1];
            continue;
        }
        bool precedes = next && view->origins[i] < next->instantiated_at;

        op->beside_capture &= precedes && op_kind(op) != OP_UPLOAD;
        if (launches_graphs)
            op->warm_up = precedes && (op->warm_up || !next->replaces);
    }
}

static struct view view_of(const struct lanes *lanes, uint8_t lane, uint32_t *places)
{
    const struct run *run = lanes->run;
    struct view view = {.run = *run};

    view.run.ops = NULL;
    view.run.op_count = 0;
    for (uint32_t i = 0, count = 0; i < run->op_count; i++) {
        if (lane_of(lanes, i) != lane)
            continue;
        struct op *op = STORE_APPEND(view.run.ops, view.run.op_count);

        places[i] = count;
        *STORE_APPEND(view.origins, count) = i;
        *op = run->ops[i];
        op->partner = NO_OP;
        op->seen = pool_alloc(&view.sightings, region_count(op), sizeof *op->seen);
        for (uint32_t r = 0; r < region_count(op); r++) {
            uint32_t writer = run->ops[i].seen[r].writer;

            op->seen[r] = run->ops[i].seen[r];
            op->seen[r].writer =
                writer != NO_OP && lane_of(lanes, writer) == lane ? places[writer] : NO_OP;
        }
    }
    keep_own_captures(&view);
    return view;
}

static void adopt_view(struct run *run, const struct view *view, const struct view *other)
{
    for (uint32_t i = 0; i < view->run.op_count; i++) {
        const struct op *copy = &view->run.ops[i];
        struct op *op = &run->ops[view->origins[i]];

        op->partner = copy->partner == NO_OP ? NO_OP : other->origins[copy->partner];
        op->warm_up = copy->warm_up;
        op->beside_capture = copy->beside_capture;
    }
}

static void view_free(struct view *view)
{
    pool_free(&view->sightings);
    store_free(view->run.ops);
    store_free(view->origins);
}

static void align_lanes(struct lanes *eager, struct lanes *replay, enum division division)
{
    uint32_t *places =
        store_alloc(larger(eager->run->op_count, replay->run->op_count), sizeof *places);

    divide(eager, division);
    divide(replay, division);
    pair_lanes(eager, replay);
    adopt_orphans(eager);
    adopt_orphans(replay);
    for (uint32_t lane = 0; lane < eager->count; lane++) {
        if (eager->partner[lane] == NO_LANE)
            continue;
        struct view a = view_of(eager, (uint8_t)lane, places);
        struct view b = view_of(replay, eager->partner[lane], places);

        align_runs((struct runs){&a.run, &b.run});
        adopt_view(eager->run, &a, &b);
        adopt_view(replay->run, &b, &a);
        view_free(&a);
        view_free(&b);
    }
    store_free(places);
}

/* Pairs count, and more so where they agree, or read what partners wrote. */
static uint64_t fit_of_alignment(struct runs runs)
{
    uint64_t fit = 0;

    for (uint32_t i = 0; i < runs.eager->op_count; i++) {
        struct pair pair;

        if (runs.eager->ops[i].partner == NO_OP)
            continue;
        pair_open(runs, i, &pair);
        fit += 1 + (pair.eager->fingerprint && pair.eager->fingerprint == pair.replay->fingerprint);
        for (uint32_t e = 0; e < region_count(pair.eager); e++)
            fit += pair_is_steady(&pair, e) &&
                   pair_written_by_partners(&pair, e, (uint32_t)pair.counterpart[e]);
    }
    return fit;
}

static struct op *copy_of_ops(const struct run *run)
{
    return memcpy(store_alloc(run->op_count, sizeof *run->ops), run->ops,
                  run->op_count * sizeof *run->ops);
}

/* Each trial gets a copy of the operations, whose sightings it leaves alone. */
static void try_all_divisions(struct lanes *eager, struct lanes *replay)
{
    struct runs runs = {eager->run, replay->run};
    struct op *fresh[] = {runs.eager->ops, runs.replay->ops};
    struct op *best[2] = {0};
    uint64_t best_fit = 0;

    for (int division = -1; division < DIVISION_COUNT; division++) {
        runs.eager->ops = fresh[0];
        runs.replay->ops = fresh[1];
        runs.eager->ops = copy_of_ops(runs.eager);
        runs.replay->ops = copy_of_ops(runs.replay);
        if (division < 0)
            align_runs(runs);
        else
            align_lanes(eager, replay, division);
        uint64_t fit = fit_of_alignment(runs);
        struct op *tried[] = {runs.eager->ops, runs.replay->ops};
        bool better = !best[0] || fit > best_fit;

        for (int i = 0; i < 2; i++) {
            store_free(better ? best[i] : tried[i]);
            best[i] = better ? tried[i] : best[i];
        }
        best_fit = larger(best_fit, fit);
    }
    runs.eager->ops = best[0];
    runs.replay->ops = best[1];
    store_free(fresh[0]);
    store_free(fresh[1]);
}

void lanes_align(struct runs runs)
{
    struct lanes *eager = lanes_create(runs.eager);
    struct lanes *replay = lanes_create(runs.replay);

    if (eager->count > 1 && replay->count > 1)
        try_all_divisions(eager, replay);
    else
        align_runs(runs);
    lanes_free(eager);
    lanes_free(replay);
}
