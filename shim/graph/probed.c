#include "shim/graph/probed.h"

#include <stdlib.h>

#include "shim/driver.h"
#include "shim/graph/capture.h"
#include "shim/graph/surgery.h"
#include "shim/recorder.h"
#include "shim/rules/asserts.h"
#include "shim/tracing/tracing.h"

/* Destroying an exec is reported to break a capture in progress, so that may have to wait. */
struct discarded_exec {
    CUgraphExec exec;
    const struct context *context;
    struct discarded_exec *next;
};

static _Atomic(struct discarded_exec *) discarded;

void probed_sweep(void)
{
    struct discarded_exec *next = capture_is_open() ? NULL : atomic_exchange(&discarded, NULL);

    if (!next)
        return;
    /* Another thread may have begun a capture that is not counted yet. */
    CUstreamCaptureMode mode = capture_mode_relax();

    for (struct discarded_exec *old; (old = next); free(old)) {
        if (!old->context->gone)
            driver.cuGraphExecDestroy(old->exec);
        next = old->next;
    }
    capture_mode_restore(mode);
}

/* A launch in flight finishes first, and its entry holds the plan. */
static void discard_exec(struct probed_graph *probed, const struct context *context)
{
    struct discarded_exec *old = probed->exec ? malloc(sizeof *old) : NULL;

    if (old) {
        *old = (struct discarded_exec){probed->exec, context, discarded};
        while (!atomic_compare_exchange_weak(&discarded, &old->next, old))
            continue;
        probed_sweep();
    }
    probed->exec = NULL;
}

void probed_outdate(struct probed_graph *probed)
{
    plan_release(probed->plan);
    probed->plan = NULL;
}

void probed_discard(struct probed_graph *probed, const struct context *context)
{
    discard_exec(probed, context);
    probed_outdate(probed);
}

/* Probes keep their addresses for every replay, while the program may free them. */
bool probed_is_current(struct probed_graph *probed, struct place place)
{
    if (!probed->plan ||
        (probed->checked_epoch != memory_epoch() && !plan_is_readable(probed->plan, place)))
        return false;
    probed->checked_epoch = memory_epoch();
    return true;
}

/* Sets whether there is anything to put between the nodes. */
static bool make_plan(struct probed_graph *probed, enum plan_scope scope,
                      const struct mirror *mirror, struct place place, bool *has_probes)
{
    const struct graph_outline *outline = mirror->outline;
    int64_t *follows = malloc((outline->node_count + 1) * sizeof *follows);

    probed_outdate(probed);
    if (!follows)
        return false;
    for (uint32_t i = 0; i < outline->node_count; i++)
        follows[i] = shares_probe(outline, i) ? (int64_t)edges_into(outline, i)->from : -1;
    recorder_lock();
    probed->checked_epoch = memory_epoch();
    probed->plan =
        plan_create(&(struct plan_request){outline->works, outline->node_count, follows, place,
                                           scope, mirror->clone ? PLAN_BETWEEN : PLAN_AROUND});
    *has_probes = probed->plan && !plan_is_empty(probed->plan);
    for (uint32_t i = 0; !*has_probes && i < outline->node_count; i++)
        *has_probes = asserts_concern(outline->works[i]);
    recorder_unlock();
    free(follows);
    return probed->plan != NULL;
}

/* An update is far cheaper than an instantiation, and however the driver pairs the nodes, the exec
 * ends up as the new graph. It refuses when a probe has come or gone. */
static bool install(struct probed_graph *probed, CUgraph graph, const struct context *context,
                    uint64_t flags)
{
    CUgraphExecUpdateResultInfo info;

    /* An updated exec's times would name the nodes of a graph that is gone. */
    if (probed->exec && !tracing_times_kernels() &&
        driver.cuGraphExecUpdate_v2(probed->exec, graph, &info) == CUDA_SUCCESS)
        return true;
    discard_exec(probed, context);
    if (driver.cuGraphInstantiateWithFlags(
            &probed->exec, graph, flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0)
        probed->exec = NULL;
    return probed->exec != NULL;
}

/* Gives the obstacle, or NULL. */
static const char *build_exec(struct probed_graph *probed, const struct mirror *mirror,
                              const struct context *context, uint64_t flags)
{
    CUgraph graph;

    if (!plan_claim_graph_slot(probed->plan))
        return "too many other graphs are probed";
    bool built = surgery_build(context, mirror, probed->plan, &graph) == CUDA_SUCCESS;
    bool installed = built && install(probed, graph, context, flags);

    if (built)
        driver.cuGraphDestroy(graph);
    return installed ? NULL : "the driver refused it with probes";
}

bool probed_prepare(struct probed_graph *probed, enum plan_scope scope, struct mirror *mirror,
                    const struct context *context, uint64_t flags)
{
    bool has_probes;

    if (!make_plan(probed, scope, mirror, context->place, &has_probes))
        return false;
    if (!mirror->clone || !has_probes) {
        discard_exec(probed, context);
        return true;
    }
    const char *obstacle = build_exec(probed, mirror, context, flags);

    if (!obstacle)
        return true;
    mirror_obstruct(mirror, obstacle, false);
    return probed_prepare(probed, scope, mirror, context, flags);
}
