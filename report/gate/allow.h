/* report/gate/allow.h: tells known findings from new ones. An entry names one operation and one
 * cause, with no wildcards, so that it cannot cover the next bug too. */
#pragma once

#include "report/json_source.h"

/* Leaves a complaint in the source if the entry has a mistake, or is too broad. */
void allow_check_entry(struct json_source *source, const cJSON *entry);

/* Adds three lists to `result`. `known` has each entry that fits, with a count of its `findings`,
 * and `stale` has those that fit none. `new` has an entry to paste for each other finding. */
void allow_sort_findings(const cJSON *entries, const cJSON *findings, cJSON *result);
