/* report/hazard/rules.h: the rules, one to a file, and what they share. */
#pragma once

#include "report/hazard/hazard.h"
#include "report/hazard/uses.h"

struct survey {
    const struct run *run;
    const struct run *eager; /* or NULL */
    struct uses uses;
    struct graph_hazards hazards;
    struct index_map by_release; /* an index into the hazards, plus 1 */
};

void find_escapes(struct survey *survey);
void find_freed_memory(struct survey *survey);
void find_dead_host_buffers(struct survey *survey);
void find_destroyed_resources(struct survey *survey);
void find_races(struct survey *survey);
void find_first_not_finite(struct survey *survey);

/* A hazard for `op` that holds for its replay alone. The pointer lasts until the next one. */
struct graph_hazard *hazard_add(struct survey *survey, enum hazard_kind kind, const struct op *op);

/* A node that needs what a release ended. */
struct exposure {
    enum hazard_kind kind;
    const struct release *release;
    uint32_t graph;          /* an index into the run's */
    const struct site *site; /* NULL for an event's node */
    const char *name;        /* of such a node */
    const char *doubt;
};

/* Counts the graph's launches after the release towards the release's one hazard. Gives that hazard
 * if this node is now the one that it names, for the caller to explain; else NULL. */
struct graph_hazard *hazard_expose(struct survey *survey, struct exposure exposure);

/* Takes over `evidence`. */
void hazard_explain(struct graph_hazard *hazard, char *evidence, const char *advice);

/* The node's operation in one of its graph's launches. */
const struct op *op_of_node(const struct run *run, const struct launch *launch,
                            const struct site *site);

static inline bool is_empty(struct span span)
{
    return span.begin >= span.end;
}

static inline uint64_t mix(uint64_t key, uint64_t more)
{
    return position_key(key) + more;
}
