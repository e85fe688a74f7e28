#include "report/read/tracing.h"

#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/run.h"

static void decode_time(struct tracing *tracing, struct fields *fields, const cJSON *record)
{
    const cJSON *node = member(record, "node_id");
    struct device_time time = {
        .correlation = field_count(fields, record, "correlation", UINT32_MAX),
        .node_id = node ? as_hex(fields, node, "node_id") : 0,
        .end = field_count(fields, record, "end", MAX_COUNT),
    };

    time.start = field_count(fields, record, "start", time.end);
    if (!field_flag(record, "own"))
        *APPEND(tracing->times, tracing->time_count) = time;
}

bool tracing_decode(struct tracing *tracing, struct fields *fields, const char *type,
                    const cJSON *record)
{
    if (strcmp(type, "time") == 0)
        decode_time(tracing, fields, record);
    else if (strcmp(type, "times_lost") == 0)
        tracing->times_lost += field_count(fields, record, "count", UINT32_MAX);
    else if (strcmp(type, "bypass") == 0)
        tracing->bypassed++;
    else
        return strcmp(type, "cupti") == 0 || strcmp(type, "module") == 0;
    return true;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_identity(const void *left, const void *right)
{
    const struct device_time *a = left;
    const struct device_time *b = right;
    int order = compare(a->correlation, b->correlation);

    return order ? order : compare(a->node_id, b->node_id);
}

static int by_identity_and_start(const void *left, const void *right)
{
    const struct device_time *a = left;
    const struct device_time *b = right;
    int order = by_identity(a, b);

    return order ? order : compare(a->start, b->start);
}

void tracing_settle(struct tracing *tracing)
{
    if (tracing->times)
        qsort(tracing->times, tracing->time_count, sizeof *tracing->times, by_identity_and_start);
}

void tracing_free(struct tracing *tracing)
{
    free(tracing->times);
}

uint64_t tracing_unrecorded(const struct tracing *tracing)
{
    return tracing->bypassed - smaller(tracing->late, tracing->bypassed);
}

static const struct device_time *find_time(const struct tracing *tracing, uint64_t correlation,
                                           uint64_t node_id)
{
    struct device_time wanted = {.correlation = correlation, .node_id = node_id};
    const struct device_time *found =
        tracing->times
            ? bsearch(&wanted, tracing->times, tracing->time_count, sizeof wanted, by_identity)
            : NULL;

    while (found && found > tracing->times && by_identity(found - 1, found) == 0)
        found--;
    return found;
}

/* The program's own exec goes on naming the nodes that it was instantiated from. */
const struct device_time *op_device_time(const struct run *run, const struct op *op)
{
    uint64_t correlation = run->launches[op->launch].correlation;
    const struct site *site = op->site;

    if (!correlation || op_kind(op) != OP_KERNEL || (in_graph(op) && !site->node_id))
        return NULL;
    const struct device_time *time = find_time(&run->tracing, correlation, site->node_id);

    return time || !site->first_node_id
               ? time
               : find_time(&run->tracing, correlation, site->first_node_id);
}
