/* report/read/values.h: reads snapshots from a values file. Nothing in the file is trusted. */
#pragma once

#include "report/records.h"

struct values;

enum values_status { VALUES_OPEN, VALUES_UNREADABLE, VALUES_REFUSED, VALUES_OF_ANOTHER_RUN };

/* `reason` is for the caller to free: the cause if it is unreadable, and if it is refused the rest
 * of a sentence that starts with its path. */
enum values_status values_open(const char *path, uint64_t run_id, struct values **out,
                               char **reason);
void values_close(struct values *values);

/* The snapshot of a region of `size` bytes, to be given to snapshot_free. It is SNAPSHOT_NONE for
 * blob 0 and for NULL `values`, and for a blob that is damaged, which is remembered. */
struct snapshot values_load(struct values *values, uint64_t blob, uint64_t size);
struct snapshot values_load_arguments(struct values *values, uint64_t blob);

/* What a blob says it is, without reading it. */
enum snapshot_form values_form(const struct values *values, uint64_t blob);
bool values_damaged(const struct values *values);

/* Whether two blobs hold the same. Blob 0 equals none. */
bool values_equal(const struct values *values, uint64_t a, uint64_t b);

/* Whether the file is long enough for all of this blob. */
bool values_reach(const struct values *values, uint64_t blob);

void snapshot_free(struct snapshot *snapshot);
