/* report/gate/drift.h: how a case's summary has moved since its baseline. */
#pragma once

#include "report/gate/suite.h"

/* Adds to the `regressions`, `environment` and `notes` lists of `result`. */
void drift_describe(const cJSON *before, const cJSON *now, struct margins margins, cJSON *result);

/* Each takes over its text. */
void add_regression(cJSON *result, const char *kind, char *text);
void add_sentence(cJSON *result, const char *list, char *text);
