/* report/read/tracing.h: what CUPTI added to a report: the calls that bypassed the hooks, and the
 * kernels' device times. */
#pragma once

#include "report/read/fields.h"

struct run;
struct op;

/* In nanoseconds since the timing began. */
struct device_time {
    uint64_t correlation;
    uint64_t node_id;
    uint64_t start;
    uint64_t end;
};

struct tracing {
    uint64_t bypassed; /* calls that queued work and passed no hook */
    uint64_t late;     /* of those, the launches that are among the run's operations */
    uint64_t times_lost;
    struct device_time *times; /* of the program's kernels */
    uint32_t time_count;
};

/* False for a record of another type. */
bool tracing_decode(struct tracing *tracing, struct fields *fields, const char *type,
                    const cJSON *record);

/* After the last record. */
void tracing_settle(struct tracing *tracing);
void tracing_free(struct tracing *tracing);

/* Work that ran and is no operation of the run, so that nothing checks it. */
uint64_t tracing_unrecorded(const struct tracing *tracing);

/* NULL if it was not timed. For a node that ran several times in one replay, the first run. */
const struct device_time *op_device_time(const struct run *run, const struct op *op);
