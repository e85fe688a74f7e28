/* report/judge/gaps.h: what was not seen. With any of it, the runs are not called a match. */
#pragma once

#include "report/judge/verdict.h"

#define KEEP_VALUES "keep the .values file beside its report, under the same name"

/* Each gives an obstacle whose reason is NULL if there is none. */
struct obstacle gap_in_values(const struct run *run);
struct obstacle gap_in_recording(const struct run *run);

/* Names the operation that a fault, a hang or a kill stopped in, for the caller to free; or NULL.
 */
char *running_work_text(const struct run *run);
struct obstacle gap_in_comparison(struct runs runs, const struct examination *examination);

/* Whether the host sent something in the eager run, before `op`, that it never sent in the replay.
 * Gives that upload, or NULL. */
const struct op *unmatched_upload(struct runs runs, const struct op *op);
