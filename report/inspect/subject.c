#include "report/inspect/subject.h"

#include <stdlib.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

char *subject_open(const char *path, struct subject *subject)
{
    struct run *run = &subject->run;

    *subject = (struct subject){0};
    char *problem = run_read(path, run);
    if (problem)
        return problem;
    habits_learn(run, &subject->habits);
    subject->short_names = must_alloc(run->kernel_count, sizeof *subject->short_names);
    for (uint32_t k = 0; k < run->kernel_count; k++)
        subject->short_names[k] = short_name(run->kernel_names[k]);
    return NULL;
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
