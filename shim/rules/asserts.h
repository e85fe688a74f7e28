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

/* The transitions on these ranges, which begin together, outermost first; or on the launch of a
 * graph, whose `number` counts instantiations. NULL if there is none. Never freed. */
const struct trigger *asserts_for_ranges(const char *const *names, uint32_t count);
const struct trigger *asserts_for_graph(const struct graph_outline *outline, uint32_t number);

/* Whether any transition can fire on this work, armed or not. It may be NULL. */
bool asserts_concern(const struct work *work);

/* Each sets all but `logs`, for work that is about to run. */
void asserts_fire_work(const struct work *work, struct probe_asserts *asserts);
void asserts_fire_launch(const struct trigger *ranges, const struct trigger *graph,
                         struct probe_asserts *asserts);

/* For asserts that cannot be made: says why, once per machine, and turns them into ones that mute
 * their machines, which would otherwise blame the next event. */
void asserts_give_up(struct probe_asserts *asserts, const char *reason);
