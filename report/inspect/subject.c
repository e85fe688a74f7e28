#include "report/inspect/subject.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/flow.h"
#include "report/read/names.h"

static void study(struct subject *subject)
{
    const struct run *run = &subject->run;

    habits_learn(run, &subject->habits);
    subject->short_names = must_alloc(run->kernel_count, sizeof *subject->short_names);
    for (uint32_t k = 0; k < run->kernel_count; k++)
        subject->short_names[k] = short_name(run->kernel_names[k]);
}

char *subject_open(const char *path, struct subject *subject)
{
    *subject = (struct subject){0};
    char *problem = run_read(path, &subject->run);

    if (!problem)
        study(subject);
    return problem;
}

/* Where buffers share an allocation, one of several changes may be concurrent work's. */
static bool has_clear_outputs(const struct subject *subject, const struct op *op)
{
    uint64_t outputs = evident_outputs(&subject->run, &subject->habits, op);
    bool bounded = true;

    for (uint32_t r = 0; r < region_count(op); r++)
        bounded &= has_own_bounds(op_region(op, r));
    return outputs && (bounded || (outputs & (outputs - 1)) == 0);
}

const struct op *subject_skim(const char *path, uint64_t id, struct subject *subject)
{
    const struct op *op;

    *subject = (struct subject){0};
    free(run_skim(path, id, TELLING_LAUNCHES, &subject->run, &op));
    if (op)
        study(subject);
    return op && has_clear_outputs(subject, op) ? op : NULL;
}

void subject_close(struct subject *subject)
{
    for (uint32_t k = 0; subject->short_names && k < subject->run.kernel_count; k++)
        free(subject->short_names[k]);
    free(subject->short_names);
    habits_free(&subject->habits);
    run_free(&subject->run);
    *subject = (struct subject){0};
}

const char *subject_short_name(const struct subject *subject, const struct op *op)
{
    return op_kind(op) == OP_KERNEL ? subject->short_names[op->site->op.kernel]
                                    : op_name(&subject->run, op);
}
