#include "scheduler.h"

#include "backing.h"
#include "counters.h"
#include "gate.h"
#include "settings.h"

#include <time.h>

#define NEVER UINT64_MAX

struct task {
    unsigned references;
    struct operation *operation;
    uint64_t rank; /* the lowest runs first */
    uint64_t due_ns;
    uint64_t finished_ns;
    size_t blockers; /* unfinished earlier tasks, plus one until it is submitted */
    bool is_node;
    bool awaited;
    bool done;
    ARRAY(struct task *) earlier; /* references */
    ARRAY(struct task *) later;
};

struct lane {
    bool started;
    pthread_cond_t changed;
    ARRAY(struct task *) ready;
};

static struct lane device_lane = {.changed = PTHREAD_COND_INITIALIZER};
static struct lane host_lane = {.changed = PTHREAD_COND_INITIALIZER};
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static size_t unfinished_tasks;
static bool delaying = true;

static void *serve_lane(void *argument);

struct task *task_create(struct operation *operation)
{
    static uint64_t serial;
    struct task *task = allocate(sizeof(*task));

    task->references = 1;
    task->operation = operation ? operation_retain(operation) : NULL;
    task->rank = seeded_hash(serial++);
    task->due_ns = monotonic_ns() + settings()->delay_ms * NANOSECONDS_PER_MS;
    task->blockers = 1;
    return task;
}

struct task *task_create_for_node(struct operation *operation)
{
    struct task *task = task_create(operation);

    task->due_ns = 0;
    task->is_node = operation != NULL;
    return task;
}

void task_release(struct task *task)
{
    if (task && --task->references == 0)
        free(task);
}

void task_assign(struct task **slot, struct task *task)
{
    if (task)
        task->references++;
    task_release(*slot);
    *slot = task;
}

bool task_is_done(const struct task *task)
{
    return !task || task->done;
}

uint64_t task_finish_time_ns(const struct task *task)
{
    return task->finished_ns;
}

void task_follow(struct task *task, struct task *earlier)
{
    if (task_is_done(earlier))
        return;
    earlier->references++;
    task->blockers++;
    ARRAY_PUSH(task->earlier, earlier);
    ARRAY_PUSH(earlier->later, task);
}

static void unblock(struct task *task)
{
    bool on_host = task->operation && task->operation->type == CU_GRAPH_NODE_TYPE_HOST;
    struct lane *lane = on_host ? &host_lane : &device_lane;
    pthread_t thread;

    if (--task->blockers)
        return;
    ARRAY_PUSH(lane->ready, task);
    pthread_cond_signal(&lane->changed);
    if (lane->started)
        return;
    if (pthread_create(&thread, NULL, serve_lane, lane) != 0)
        stop("cannot start a thread");
    pthread_detach(thread);
    lane->started = true;
}

void task_submit(struct task *task)
{
    task->references++;
    unfinished_tasks++;
    unblock(task);
}

static void finish(struct task *task)
{
    task->done = true;
    task->finished_ns = monotonic_ns();
    for (size_t i = 0; i < task->later.count; i++)
        unblock(task->later.items[i]);
    for (size_t i = 0; i < task->earlier.count; i++)
        task_release(task->earlier.items[i]);
    ARRAY_FREE(task->later);
    ARRAY_FREE(task->earlier);
    operation_release(task->operation);
    task->operation = NULL;
    unfinished_tasks--;

    /* Only a task that someone else holds can have a waiter. */
    if ((task->awaited && task->references > 1) || !unfinished_tasks)
        pthread_cond_broadcast(&progress);
    task_release(task);
}

static bool goes_before(const struct task *task, const struct task *other)
{
    return task->awaited != other->awaited ? task->awaited : task->rank < other->rank;
}

/* Takes the task to run now. If there is none, says when there will be. */
static struct task *take_next(struct lane *lane, uint64_t *next_due_ns)
{
    uint64_t now = delaying ? monotonic_ns() : NEVER;
    struct task *next = NULL;

    *next_due_ns = NEVER;
    for (size_t i = 0; i < lane->ready.count; i++) {
        struct task *task = lane->ready.items[i];

        if (!task->awaited && task->due_ns > now)
            *next_due_ns = smaller(*next_due_ns, task->due_ns);
        else if (!next || goes_before(task, next))
            next = task;
    }
    ARRAY_ERASE(lane->ready, next);
    return next;
}

static void sleep_until(pthread_cond_t *condition, uint64_t deadline_ns)
{
    const uint64_t second = 1000 * NANOSECONDS_PER_MS;
    struct timespec deadline = {(time_t)(deadline_ns / second), (long)(deadline_ns % second)};

    if (deadline_ns == NEVER)
        pthread_cond_wait(condition, &api_lock);
    else
        pthread_cond_clockwait(condition, &api_lock, CLOCK_MONOTONIC, &deadline);
}

static void run(struct lane *lane, const struct task *task)
{
    if (!task->operation || sticky_error() != CUDA_SUCCESS)
        return;
    counters.nodes_run += task->is_node;
    if (lane == &device_lane)
        backings_hold();
    sticky_error_raise(operation_run(task->operation));
    if (lane == &device_lane)
        backings_let_go();
}

static void *serve_lane(void *argument)
{
    struct lane *lane = argument;

    gate_forbid_this_thread();
    pthread_mutex_lock(&api_lock);
    for (;;) {
        uint64_t next_due_ns;
        struct task *task = take_next(lane, &next_due_ns);

        if (task) {
            run(lane, task);
            finish(task);
        } else {
            sleep_until(&lane->changed, next_due_ns);
        }
    }
    return NULL;
}

static void wake_lanes(void)
{
    pthread_cond_signal(&device_lane.changed);
    pthread_cond_signal(&host_lane.changed);
}

static void mark_awaited(struct task *last)
{
    ARRAY(struct task *) unvisited = {0};

    ARRAY_PUSH(unvisited, last);
    while (unvisited.count) {
        struct task *task = unvisited.items[--unvisited.count];

        if (task->awaited)
            continue;
        task->awaited = true;
        for (size_t i = 0; i < task->earlier.count; i++)
            ARRAY_PUSH(unvisited, task->earlier.items[i]);
    }
    free(unvisited.items);
}

static void await(struct task *task)
{
    mark_awaited(task);
    wake_lanes();
    while (!task->done)
        pthread_cond_wait(&progress, &api_lock);
}

CUresult task_wait(struct task *task)
{
    if (!task_is_done(task)) {
        task->references++;
        await(task);
        task_release(task);
    }
    return sticky_error();
}

CUresult task_wait_for_earlier(struct task *task)
{
    /* With nothing to follow, it must not queue behind another stream's running kernel. */
    if (task->earlier.count) {
        task_submit(task);
        await(task);
    }
    task_release(task);
    return sticky_error();
}

void scheduler_stop_delaying(void)
{
    delaying = false;
    wake_lanes();
}

void scheduler_await_idle(uint64_t patience_ms)
{
    uint64_t deadline_ns = monotonic_ns() + patience_ms * NANOSECONDS_PER_MS;

    while (unfinished_tasks && monotonic_ns() < deadline_ns)
        sleep_until(&progress, deadline_ns);
}
