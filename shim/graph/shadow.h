/* shim/graph/shadow.h: what the shim keeps beside each of the application's executable graphs.
 *
 * The application always holds its own, plain exec. The shadow keeps a clone of the graph, and at
 * the first probed launch builds a second exec with probes, which then runs in the first's place.
 * Like the exec, a shadow is used by one thread at a time. Call without the recorder's lock. */
#pragma once

#include "shim/context.h"
#include "shim/graph/outline.h"
#include "shim/plan.h"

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
    bool edited; /* in a way that an update of the whole graph does not undo */
    CUgraph clone;
    CUgraphNode *clone_nodes;
    struct probed_exec probed[PROBING_COUNT];

    /* The driver orders the launches of one exec. This event does so across ours and theirs. */
    CUevent last_launch;
};

void shadow_create(CUgraphExec exec, CUgraph graph, uint64_t flags);
void shadow_update(CUgraphExec exec, CUgraph graph);

/* A probed exec would lack the edit, so from now on the application's own runs. */
void shadow_note_edit(CUgraphExec exec);

struct shadow *shadow_find(CUgraphExec exec);

/* The driver may reuse a destroyed handle at once, so the shadow is taken out before the call. */
struct shadow *shadow_take(CUgraphExec exec);
void shadow_put_back(struct shadow *shadow);
void shadow_destroy(struct shadow *shadow);

/* Builds or rebuilds the probed exec where needed; NULL if there can be none now. */
struct probed_exec *shadow_prepare(struct shadow *shadow, enum probing probing);
