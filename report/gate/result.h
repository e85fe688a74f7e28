/* report/gate/result.h: what a night makes of one case, as the object that `check --json` lists. */
#pragma once

#include "report/gate/suite.h"

/* From the best to the worst. */
enum status {
    STATUS_PASSED,
    STATUS_KNOWN,
    STATUS_NO_BASELINE,
    STATUS_INCONCLUSIVE,
    STATUS_ERROR,
    STATUS_REGRESSED,
    STATUS_NEW_FINDING,
    STATUS_COUNT
};

extern const char *const status_names[STATUS_COUNT];

/* `seen` is from observe(), and `baseline` is NULL if there is none. While `accepting`, neither
 * that nor a regression counts against the case. For the caller to delete. */
cJSON *result_of(const struct suite_case *each, const cJSON *seen, const cJSON *baseline,
                 bool accepting);

/* For a case that only the baseline has. */
cJSON *result_of_dropped(const char *name, bool accepting);

enum status status_of(const cJSON *result);
int status_exit(enum status status);
