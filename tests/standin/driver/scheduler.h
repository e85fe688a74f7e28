/* tests/standin/driver/scheduler.h: runs queued work, as late as it may.
 *
 * All work forms one graph of tasks. A task runs once those it follows are done, and then only if
 * a thread waits for it or its delay has passed. The seed picks among several. The device runs
 * one task at a time, and so does the host, but a task that polls memory makes way for all others.
 *
 * Ownership: tasks are reference counted, and a submitted task keeps itself until it is done.
 * Needs the API lock. A NULL task is one that is done. */
#pragma once

#include "operation.h"
#include "support.h"

struct task;

/* Returns one reference. Retains `operation`, which is NULL for a mere point in the order. */
struct task *task_create(struct operation *operation);
/* A node of a launched graph. It has no delay of its own, so timing cannot reorder nodes. */
struct task *task_create_for_node(struct operation *operation);
/* Tells an attached tool when its kernel, if it has one, runs. `node` is NULL outside a graph. */
void task_trace(struct task *task, CUgraphNode node);
void task_release(struct task *task);
/* Makes `*slot` a reference to `task`, and releases what it held. */
void task_assign(struct task **slot, struct task *task);

/* Returns a reference to a submitted task after which to call it again, or NULL. */
typedef struct task *(*task_sequel)(void *subject, unsigned earlier_calls);

/* For both, `task` must not be submitted yet. It is done once its sequel returns NULL. */
void task_set_sequel(struct task *task, task_sequel sequel, void *subject);
void task_follow(struct task *task, struct task *earlier);
void task_submit(struct task *task);

bool task_is_done(const struct task *task);
uint64_t task_finish_time_ns(const struct task *task);

/* Runs the task and what it follows, and nothing else early. Returns the sticky error. Drops the
 * API lock meanwhile. */
CUresult task_wait(struct task *task);
/* Waits for what an unsubmitted task without an operation follows, and releases it. */
CUresult task_wait_for_earlier(struct task *task);

/* For a kernel whose blocks all poll memory. The caller does not hold the API lock. */
void scheduler_make_way(void);

/* Returns once the device runs nothing but kernels that poll. It stays so until the caller drops
 * the API lock, which this call does meanwhile. */
void scheduler_pause(void);

void scheduler_stop_delaying(void);
void scheduler_await_idle(uint64_t patience_ms);
