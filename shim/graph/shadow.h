/* shim/graph/shadow.h: what the shim keeps beside each of the program's executable graphs.
 *
 * The program always holds its own, plain exec. The shadow mirrors it, and at the first probed
 * launch builds a second exec with probes, which then runs in the first's place. Until then it
 * costs the device nothing. Call without the recorder's lock. */
#pragma once

#include <pthread.h>

#include "shim/graph/probed.h"

struct shadow {
    struct range handle;
    struct context *context;
    uint64_t flags;
    uint32_t number; /* counts instantiations */

    /* What is one call to the program is several to the driver, and they must not interleave. */
    pthread_mutex_t in_use;
    struct mirror mirror;
    struct probed_graph probed[PLAN_SCOPE_COUNT];
    enum plan_scope last_scope;

    /* The driver orders the launches of one exec. This event does so across ours and theirs. */
    CUevent last_launch;

    /* Of the outline that was last launched. */
    uint32_t described_id;
    uint32_t unmet_id; /* the last that was found to need something dead */
    bool obstacle_noted;
    bool has_node_asserts;
    const struct trigger *launch_trigger;
    uint64_t rest_epoch; /* as of which `has_resting` and the plan for PLAN_AWAKE hold */
    bool has_resting;
};

void shadow_create(CUgraphExec exec, CUgraph graph, uint64_t flags);

/* Each follows the driver's acceptance of the same change to the program's exec. */
void shadow_update(CUgraphExec exec, CUgraph graph);
void shadow_enable(CUgraphExec exec, CUgraphNode node, bool enabled);
void shadow_replace_child(CUgraphExec exec, CUgraphNode node, CUgraph child);

/* Resolves the edit's work, and takes it over. */
void shadow_edit(CUgraphExec exec, struct node_edit edit);

struct shadow *shadow_find(CUgraphExec exec);

/* The driver may reuse a destroyed handle at once, so the shadow is taken out before the call. */
struct shadow *shadow_take(CUgraphExec exec);
void shadow_put_back(struct shadow *shadow);
void shadow_destroy(struct shadow *shadow);

/* For a shadow that is in use, and whose outline is settled. NULL stops the recording. */
struct probed_graph *shadow_prepare(struct shadow *shadow, enum plan_scope scope);
