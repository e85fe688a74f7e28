#include "scheduler.h"

#include "backing.h"
#include "counters.h"
#include "gate.h"
#include "settings.h"
#include "tap.h"

#include <time.h>

#define NEVER UINT64_MAX
#define POLL_INTERVAL_NS ((uint64_t)100000)

/* Blocks of one kernel may wait for each other, and the seeded order must survive that. */
enum { ROUNDS_BEFORE_MAKING_WAY = 64 };

struct task {
    unsigned references;
    struct operation *operation;
    uint64_t rank; /* the lowest runs first */
    uint64_t due_ns;
    uint64_t finished_ns;
    size_t blockers; /* unfinished earlier tasks, plus one until it is submitted */
    task_sequel sequel;
    void *subject;
    void *trace;
    unsigned progress; /* of the operation, or else the calls of the sequel */
    bool is_node;
    bool polling;
    bool awaited;
    bool done;
    ARRAY(struct task *) earlier; /* references */
    ARRAY(struct task *) later;
};

struct lane {
    bool has_thread; /* a thread whose kernel polls leaves the lane */
    bool busy;
    pthread_cond_t changed;
    ARRAY(struct task *) delayed;
    ARRAY(struct task *) due; /* a heap, ordered by goes_before */
};

static struct lane device_lane = {.changed = PTHREAD_COND_INITIALIZER};
static struct lane host_lane = {.changed = PTHREAD_COND_INITIALIZER};
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static size_t unfinished_tasks;
static size_t polling_tasks;
static unsigned pausing_threads;
static bool delaying = true;

static _Thread_local struct task *running_task;
static _Thread_local unsigned polling_rounds;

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

void task_trace(struct task *task, CUgraphNode node)
{
    if (task->operation && task->operation->type == CU_GRAPH_NODE_TYPE_KERNEL)
        task->trace = tap_kernel_queued(task->operation, node);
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

void task_set_sequel(struct task *task, task_sequel sequel, void *subject)
{
    task->sequel = sequel;
    task->subject = subject;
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

static void staff(struct lane *lane)
{
    pthread_t thread;

    pthread_cond_signal(&lane->changed);
    if (lane->has_thread)
        return;
    if (pthread_create(&thread, NULL, serve_lane, lane) != 0)
        stop("cannot start a thread");
    pthread_detach(thread);
    lane->has_thread = true;
}

static void unblock(struct task *task)
{
    bool on_host = task->operation && task->operation->type == CU_GRAPH_NODE_TYPE_HOST;
    struct lane *lane = on_host ? &host_lane : &device_lane;

    if (--task->blockers)
        return;
    ARRAY_PUSH(lane->delayed, task);
    staff(lane);
}

static void wake_lanes(void)
{
    pthread_cond_signal(&device_lane.changed);
    pthread_cond_signal(&host_lane.changed);
}

/* What a task polls for may be any other task's work, so nothing is delayed meanwhile. */
static void set_polling(struct task *task, bool polling)
{
    if (task->polling == polling)
        return;
    task->polling = polling;
    polling_tasks = polling ? polling_tasks + 1 : polling_tasks - 1;
    wake_lanes();
}

void task_submit(struct task *task)
{
    task->references++;
    unfinished_tasks++;
    unblock(task);
}

static void finish(struct task *task)
{
    set_polling(task, false);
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

static void push_due(struct lane *lane, struct task *task)
{
    size_t at = lane->due.count;

    ARRAY_PUSH(lane->due, task);
    for (; at && goes_before(task, lane->due.items[(at - 1) / 2]); at = (at - 1) / 2)
        lane->due.items[at] = lane->due.items[(at - 1) / 2];
    lane->due.items[at] = task;
}

static struct task *pop_due(struct lane *lane)
{
    struct task **heap = lane->due.items;
    struct task *first = heap[0];
    struct task *last = heap[--lane->due.count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < lane->due.count; at = child) {
        child += child + 1 < lane->due.count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* For when tasks have become awaited, which spoils the heap's order. */
static void reconsider_due(struct lane *lane)
{
    while (lane->due.count)
        ARRAY_PUSH(lane->delayed, lane->due.items[--lane->due.count]);
}

/* Takes the task to run now. If there is none, says when there will be. */
static struct task *take_next(struct lane *lane, uint64_t *next_due_ns)
{
    uint64_t now = monotonic_ns();
    size_t kept = 0;

    *next_due_ns = NEVER;
    for (size_t i = 0; i < lane->delayed.count; i++) {
        struct task *task = lane->delayed.items[i];
        bool hurried = !task->polling && (task->awaited || polling_tasks || !delaying);

        if (hurried || task->due_ns <= now) {
            push_due(lane, task);
        } else {
            *next_due_ns = smaller(*next_due_ns, task->due_ns);
            lane->delayed.items[kept++] = task;
        }
    }
    lane->delayed.count = kept;
    return lane->due.count ? pop_due(lane) : NULL;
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
    reconsider_due(&device_lane);
    reconsider_due(&host_lane);
}

/* False if it must be tried again. */
static bool run_operation(struct lane *lane, struct task *task)
{
    if (!task->operation || sticky_error() != CUDA_SUCCESS)
        return true;
    counters.nodes_run += task->is_node;
    task->is_node = false;
    running_task = task;
    if (lane == &device_lane)
        backings_hold();

    tap_kernel_runs(task->trace, false);
    CUresult result = operation_run(task->operation, &task->progress);
    tap_kernel_runs(task->trace, true);
    if (lane == &device_lane)
        backings_let_go();
    if (result != CUDA_ERROR_NOT_READY)
        sticky_error_raise(result);
    return result != CUDA_ERROR_NOT_READY;
}

static void run(struct lane *lane, struct task *task)
{
    if (!run_operation(lane, task)) {
        set_polling(task, true);
        task->due_ns = monotonic_ns() + POLL_INTERVAL_NS;
        ARRAY_PUSH(lane->delayed, task);
        return;
    }

    struct task *next = task->sequel ? task->sequel(task->subject, task->progress++) : NULL;
    if (!next) {
        finish(task);
        return;
    }
    task_follow(task, next);
    if (task->awaited)
        mark_awaited(next);
    task_release(next);
}

static void become_idle(struct lane *lane)
{
    lane->busy = false;
    if (pausing_threads)
        pthread_cond_broadcast(&progress);
}

static void *serve_lane(void *argument)
{
    struct lane *lane = argument;

    gate_forbid_this_thread();
    pthread_mutex_lock(&api_lock);
    do {
        uint64_t next_due_ns = NEVER;
        struct task *task = pausing_threads ? NULL : take_next(lane, &next_due_ns);

        polling_rounds = 0;
        lane->busy = task != NULL;
        if (task)
            run(lane, task);
        else
            sleep_until(&lane->changed, next_due_ns);
        if (polling_rounds < ROUNDS_BEFORE_MAKING_WAY)
            become_idle(lane);
    } while (polling_rounds < ROUNDS_BEFORE_MAKING_WAY);
    pthread_mutex_unlock(&api_lock);
    return NULL;
}

void scheduler_make_way(void)
{
    if (polling_rounds == ROUNDS_BEFORE_MAKING_WAY) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_INTERVAL_NS}, NULL);
    } else if (++polling_rounds == ROUNDS_BEFORE_MAKING_WAY) {
        pthread_mutex_lock(&api_lock);
        set_polling(running_task, true);
        become_idle(&device_lane);
        device_lane.has_thread = false;
        staff(&device_lane);
        pthread_mutex_unlock(&api_lock);
    }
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

void scheduler_pause(void)
{
    pausing_threads++;
    while (device_lane.busy)
        pthread_cond_wait(&progress, &api_lock);
    pausing_threads--;
    wake_lanes();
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
