/* shim/rules/asserts.h: turns the rules into the asserts that probes carry. Each context has its
 * own copy of every machine. A machine that is not armed yet is left out, and so stays in its
 * initial phase. */
#pragma once

#include "kernels/probe.h"
#include "shim/graph/outline.h"

/* Reads PHASESHIM_RULES, or says why not and keeps the report from passing. */
void asserts_start(void);

/* The room that a context needs for its machines' logs; 0 if there are no rules. */
size_t asserts_log_bytes(void);

/* False when out of memory. Call without the recorder's lock. */
bool asserts_watch_logs(struct phase_log *logs);

/* The rest needs the recorder's lock. */

void asserts_note_replay(void);

/* Whether any transition can fire on this kernel, armed or not. */
bool asserts_concern(const struct kernel *kernel);

/* Each sets all but `logs`, for an event that is about to happen. A graph's `number` counts
 * instantiations. */
void asserts_for_kernel(const struct kernel *kernel, struct probe_asserts *asserts);
void asserts_for_graph(const struct graph_outline *outline, uint32_t number,
                       struct probe_asserts *asserts);

/* For asserts that cannot be made: says why, once per machine, and turns them into ones that mute
 * their machines, which would otherwise blame the next event. */
void asserts_give_up(struct probe_asserts *asserts, const char *reason);
