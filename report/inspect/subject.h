/* report/inspect/subject.h: a report that is open for inspection. */
#pragma once

#include "report/inspect/roles.h"

struct subject {
    struct run run;
    struct habits habits;
    char **short_names; /* by kernel */
};

/* As run_read. Either way the subject is then given to subject_close. */
char *subject_open(const char *path, struct subject *subject);

/* As run_skim. It gives the operation only if its outputs are those of a full reading. */
const struct op *subject_skim(const char *path, uint64_t id, struct subject *subject);
void subject_close(struct subject *subject);

const char *subject_short_name(const struct subject *subject, const struct op *op);

static inline struct roles subject_roles(const struct subject *subject, const struct op *op)
{
    return roles_of(&subject->run, &subject->habits, op);
}
