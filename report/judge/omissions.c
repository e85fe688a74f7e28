#include "report/judge/omissions.h"

#include "report/judge/outputs.h"

enum { REACH = 32 }; /* of the search on each side of a pass or a launch, in operations */

static bool is_step(const struct op *op)
{
    return op_kind(op) == OP_KERNEL || op_kind(op) == OP_MEMSET;
}

static bool do_the_same(const struct op *a, const struct op *b)
{
    return op_kind(a) == op_kind(b) && a->site->op.kernel == b->site->op.kernel;
}

static bool holds_like(const struct run *run, struct stretch ops, const struct op *op)
{
    for (uint32_t i = ops.begin; i < ops.end; i++)
        if (do_the_same(&run->ops[i], op) && run->ops[i].partner == NO_OP)
            return true;
    return false;
}

/* The direct operations from the end of the pass before this one; empty if there is none. */
static struct stretch gap_before(const struct run *run, struct stretch pass)
{
    for (uint32_t i = pass.begin; i > 0 && pass.begin - i < REACH; i--) {
        if (in_graph(&run->ops[i - 1]))
            break;
        if (do_the_same(&run->ops[i - 1], &run->ops[pass.end - 1]))
            return (struct stretch){i, pass.begin};
    }
    return (struct stretch){0, 0};
}

/* The direct operations after `end`, up to one like `next`. */
static struct stretch sequel(const struct run *run, uint32_t end, const struct op *next)
{
    uint32_t i = end;

    while (i < run->op_count && i - end < REACH && !in_graph(&run->ops[i]) &&
           !do_the_same(&run->ops[i], next))
        i++;
    return (struct stretch){end, i};
}

static struct stretch surroundings(const struct run *run, const struct launch *launch,
                                   const struct op *first_kernel)
{
    uint32_t begin = launch->ops.begin;

    while (begin > run->graphs[launch->graph - 1].instantiated_at &&
           launch->ops.begin - begin < REACH && !in_graph(&run->ops[begin - 1]))
        begin--;
    return (struct stretch){begin, sequel(run, launch->ops.end, first_kernel).end};
}

static bool reads_from(const struct run *run, const struct op *op, struct stretch writers)
{
    for (uint32_t r = 0; r < region_count(op); r++)
        if (has_bit(op->site->steady, r) && op->seen[r].writer >= writers.begin &&
            op->seen[r].writer < writers.end && op_kind(&run->ops[op->seen[r].writer]) != OP_UPLOAD)
            return true;
    return false;
}

static bool feeds(const struct run *run, uint32_t step, struct stretch pass)
{
    for (uint32_t i = pass.begin; i < pass.end; i++)
        if (run->ops[i].partner != NO_OP &&
            reads_from(run, &run->ops[i], (struct stretch){step, step + 1}))
            return true;
    return false;
}

const struct op *omitted_step(const struct run *run, struct stretch pass,
                              const struct launch *launch)
{
    const struct op *first = &run->ops[pass.begin];
    struct stretch gap = gap_before(run, pass);
    struct stretch after = sequel(run, pass.end, first);
    struct stretch replay = surroundings(run, launch, first);

    for (uint32_t i = gap.begin; i < gap.end; i++)
        if (is_step(&run->ops[i]) && feeds(run, i, pass) && !holds_like(run, replay, &run->ops[i]))
            return &run->ops[i];
    for (uint32_t i = after.begin; i < after.end; i++) {
        const struct op *op = &run->ops[i];

        if (is_step(op) && holds_like(run, gap, op) && reads_from(run, op, pass) &&
            !holds_like(run, replay, op))
            return op;
    }
    return NULL;
}

/* The first copy to the host after `work`, if it is of what that and its sequel made. */
static uint32_t download_of(const struct run *run, struct stretch work, const struct op *first)
{
    struct stretch after = sequel(run, work.end, first);

    for (uint32_t i = after.begin; i < after.end; i++) {
        const struct op *op = &run->ops[i];
        bool follows = reads_from(run, op, (struct stretch){work.begin, i});

        if (op_kind(op) == OP_DOWNLOAD)
            return follows ? i : NO_OP;
        if (!follows)
            break;
    }
    return NO_OP;
}

const struct op *differing_download(struct run *run, struct stretch pass,
                                    const struct launch *launch, struct tolerance tolerance)
{
    uint32_t eager = download_of(run, pass, &run->ops[pass.begin]);
    uint32_t replay = download_of(run, launch->ops, &run->ops[pass.begin]);
    struct circumstances circumstances = {.tolerance = tolerance, .other_algorithm = true};
    struct pair pair;

    if (eager == NO_OP || replay == NO_OP ||
        op_region(&run->ops[eager], 0)->size != op_region(&run->ops[replay], 0)->size)
        return NULL;
    run->ops[eager].partner = replay;
    pair_open((struct runs){run, run}, eager, &pair);
    struct comparison comparison =
        compare_output(&pair, 0, WRITE_WHOLE, DTYPE_UNKNOWN, &circumstances);

    run->ops[eager].partner = NO_OP;
    return comparison.agreement == DIFFERENT ? &run->ops[replay] : NULL;
}
