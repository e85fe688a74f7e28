/* report/gate/suite.h: a list of cases, read from a file. docs/nightly.md gives the format. */
#pragma once

#include "report/gate/trial.h"
#include "report/json_source.h"

/* How far a case may get worse than its baseline. */
struct margins {
    double error_factor;
    double error_floor;
    double coverage_drop;
};

struct suite_case {
    const char *name;
    struct job job;
    struct margins margins;
    const cJSON *allow; /* the list of entries, or NULL */
    char *folder;       /* these two are what the job borrows */
    char **variables;
};

/* Its texts borrow from the source. */
struct suite {
    const char *path;
    struct json_source source;
    char *baseline; /* the folder's path */
    struct suite_case *cases;
    size_t case_count;
};

/* On failure gives a sentence with the place, for the caller to free. Either way the suite then
 * goes to suite_free. */
char *suite_read(const char *path, struct suite *suite);
void suite_free(struct suite *suite);

const struct suite_case *suite_find(const struct suite *suite, const char *name);

/* It names a file, and is safe in any output. */
bool is_case_name(const char *name);
