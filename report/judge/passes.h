/* report/judge/passes.h: finds, for a graph launch, the passes in which the same run launched the
 * same kernels directly, and gave them the same inputs. */
#pragma once

#include "report/judge/pair.h"

struct passes;

struct passes *passes_create(struct run *run);
void passes_free(struct passes *passes);

/* Begins the search among the passes near this launch and near its capture, from the latest back.
 */
void passes_search(struct passes *passes, const struct launch *launch);

/* Makes partners of the next such pass's kernels and the launch's, and parts the last pass's. */
bool passes_next(struct passes *passes, struct stretch *pass);
void passes_part(struct passes *passes);

/* Whether the search was given up for taking too long. */
bool passes_exhausted(const struct passes *passes);

/* A kernel that ran directly while the launch's graph was captured, on memory that the graph uses.
 * With `like`, only a launch of the same kernel will do. NULL if there is none. */
const struct op *passes_find_stray(const struct passes *passes, const struct op *like);

/* Whether all that the partners can have read was seen to be equal, and their old outputs too,
 * unless those are known not to matter. */
bool passes_inputs_surely_equal(const struct passes *passes, const struct pair *pair);

/* Whether a direct operation takes something from a kernel that has a partner. */
bool reads_from_graph_kernel(const struct run *run, const struct op *op);
