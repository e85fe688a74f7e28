/* report/gate/summary.h: what a baseline keeps of a trial: a few kilobytes of JSON, with no path,
 * address or time in it. docs/nightly.md lists the fields. */
#pragma once

#include "report/gate/trial.h"
#include "report/json_source.h"

/* The trial has a verdict, and `verdict` is its JSON. For the caller to delete. */
cJSON *summary_of(const struct trial *trial, const struct job *job, const cJSON *verdict);

/* Leaves a complaint in the source unless its root is a summary. */
void summary_check(struct json_source *source);
