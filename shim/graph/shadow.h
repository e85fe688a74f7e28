/* shim/graph/shadow.h: what the shim keeps beside each of the application's executable graphs.
 *
 * The application always holds its own, plain exec. The shadow keeps a clone of the graph, and at
 * the first probed launch builds a second exec with probes, which then runs in the first's place.
 * Threads may launch an exec at the same time, but nothing else. Call without the recorder's lock.
 */
#pragma once

#include <pthread.h>

#include "shim/context.h"
#include "shim/graph/outline.h"
#include "shim/plan.h"

#define UNMIRRORED_EDIT "the program edits it after instantiation, in a way that is not mirrored"

/* A probed exec reads either every operation's memory, or that of the downloads alone. */
enum probing { PROBE_ALL, PROBE_DOWNLOADS, PROBING_COUNT };

struct probed_exec {
    CUgraphExec exec;
    struct plan *plan;
    uint64_t checked_epoch; /* of memory, when the plan's regions were last all readable */
};

struct shadow {
    struct range handle;
    struct context *context;
    uint64_t flags;
    struct graph_outline *outline;
    bool described;

    const char *obstacle; /* why it cannot be probed, or NULL */
    bool obstacle_noted;
    bool ruled_out; /* by an obstacle that an update of the whole graph does not remove */
    CUgraph clone;
    CUgraphNode *clone_nodes;
    CUgraphNode
        *own_nodes; /* what the application calls them; NULL once an update makes that unsure */
    bool outdated;  /* the probed execs lack an edit that the clone and the outline have */
    struct probed_exec probed[PROBING_COUNT];

    /* The driver orders the launches of one exec. This event does so across ours and theirs. */
    CUevent last_launch;
    pthread_mutex_t launching;
};

void shadow_create(CUgraphExec exec, CUgraph graph, uint64_t flags);
void shadow_update(CUgraphExec exec, CUgraph graph);

/* After a node of the exec was given new parameters. `set` gives them to a node of a graph. */
void shadow_mirror_edit(CUgraphExec exec, CUgraphNode node,
                        CUresult (*set)(CUgraphNode, const void *), const void *params);

/* From now on the application's own exec runs. `shadow` may be NULL. */
void shadow_rule_out(struct shadow *shadow, const char *obstacle);

struct shadow *shadow_find(CUgraphExec exec);

/* The driver may reuse a destroyed handle at once, so the shadow is taken out before the call. */
struct shadow *shadow_take(CUgraphExec exec);
void shadow_put_back(struct shadow *shadow);
void shadow_destroy(struct shadow *shadow);

/* Builds the probed exec, or rebuilds it if it is outdated or reads freed memory, once no capture
 * is open. NULL if there is an obstacle or nothing to probe. */
struct probed_exec *shadow_prepare(struct shadow *shadow, enum probing probing);
