/* Runs the threads of one block, a warp at a time, and releases its barriers. */
#include "execution.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WARPS = 32, BARRIER_COUNT = 16, POLLING_ROUNDS_PER_TURN = 4, PART_ALIGNMENT = 16 };

/* Masks of lanes. A live lane is in exactly one of the others. */
struct warp {
    uint32_t live;
    uint32_t runnable;
    uint32_t at_barrier;
    uint32_t at_warp_operation;
    uint32_t polling;
};

/* If the kernel never pauses, one thread's memory serves all in turn. */
struct block {
    struct execution *execution;
    struct block *next;
    bool is_running;
    uint32_t thread_count;
    uint32_t warp_count;
    size_t local_stride;
    struct ptx_thread *threads;
    uint8_t *frames;
    uint8_t *shared;
    uint8_t *local;
    struct warp warps[MAX_WARPS];
};

struct barrier {
    uint32_t threads;
    uint32_t warps;
    uint32_t expected;
    uint32_t votes;
};

static void step_thread_id(uint32_t id[3], const uint32_t size[3])
{
    if (++id[0] < size[0])
        return;
    id[0] = 0;
    if (++id[1] < size[1])
        return;
    id[1] = 0;
    id[2]++;
}

static struct block *create_block(struct execution *execution)
{
    const struct ptx_grid *grid = &execution->grid;
    uint64_t thread_count =
        (uint64_t)grid->block_size[0] * grid->block_size[1] * grid->block_size[2];

    if (thread_count == 0 || thread_count > (uint64_t)MAX_WARPS * PTX_WARP_SIZE)
        ptx_stop("%s was launched with an impossible block size", execution->kernel_name);

    size_t resident = execution->program->frame_bytes > 0 ? thread_count : 1;
    size_t local_stride = align_up(grid->local_bytes, PART_ALIGNMENT);
    size_t threads_at = align_up(sizeof(struct block), PART_ALIGNMENT);
    size_t frames_at = align_up(threads_at + resident * sizeof(struct ptx_thread), PART_ALIGNMENT);
    size_t local_at =
        align_up(frames_at + resident * execution->program->frame_bytes, PART_ALIGNMENT);
    size_t shared_at = local_at + resident * local_stride;
    uint8_t *memory = ptx_allocate(shared_at + grid->shared_bytes);
    struct block *block = (struct block *)memory;

    block->execution = execution;
    block->next = execution->blocks;
    block->thread_count = (uint32_t)thread_count;
    block->warp_count = (block->thread_count + PTX_WARP_SIZE - 1) / PTX_WARP_SIZE;
    block->local_stride = local_stride;
    block->threads = (struct ptx_thread *)(memory + threads_at);
    block->frames = memory + frames_at;
    block->local = memory + local_at;
    block->shared = memory + shared_at;
    execution->blocks = block;
    return block;
}

void block_free_all(struct execution *execution)
{
    while (execution->blocks) {
        struct block *next = execution->blocks->next;

        free(execution->blocks);
        execution->blocks = next;
    }
}

static void start_resumable_threads(struct block *block, struct ptx_thread thread)
{
    size_t frame_bytes = block->execution->program->frame_bytes;

    memset(block->local, JUNK_BYTE, block->thread_count * block->local_stride);
    for (; thread.rank < block->thread_count; thread.rank++) {
        block->threads[thread.rank] = thread;
        memset(block->frames + thread.rank * frame_bytes, 0, sizeof(uint32_t));
        thread.local += block->local_stride;
        step_thread_id(thread.thread_id, thread.grid->block_size);
    }
    for (uint32_t i = 0; i < block->warp_count; i++) {
        uint32_t rest = block->thread_count - i * PTX_WARP_SIZE;
        uint32_t lanes = rest < PTX_WARP_SIZE ? (1U << rest) - 1 : UINT32_MAX;

        block->warps[i] = (struct warp){.live = lanes, .runnable = lanes};
    }
}

struct block *block_start(struct execution *execution, uint64_t number)
{
    const uint32_t *counts = execution->grid.block_count;
    struct block *block = execution->blocks;

    while (block && block->is_running)
        block = block->next;
    if (!block)
        block = create_block(execution);

    block->is_running = true;
    memset(block->shared, JUNK_BYTE, execution->grid.shared_bytes);
    block->threads[0] = (struct ptx_thread){
        .grid = &execution->grid,
        .shared = block->shared,
        .local = block->local,
        .block_id = {(uint32_t)(number % counts[0]), (uint32_t)(number / counts[0] % counts[1]),
                     (uint32_t)(number / counts[0] / counts[1])},
    };
    if (execution->program->frame_bytes > 0)
        start_resumable_threads(block, block->threads[0]);
    return block;
}

static void run_whole_thread(struct block *block)
{
    if (block->local_stride > 0)
        memset(block->local, JUNK_BYTE, block->local_stride);
    block->execution->program->run(block->threads, NULL, 0);
}

static void run_threads_in_turn(struct block *block)
{
    struct ptx_thread *thread = block->threads;

    for (; thread->rank < block->thread_count; thread->rank++) {
        run_whole_thread(block);
        step_thread_id(thread->thread_id, thread->grid->block_size);
    }
}

static void run_threads_shuffled(struct block *block)
{
    struct ptx_thread *thread = block->threads;
    const uint32_t *size = thread->grid->block_size;
    struct order order = execution_thread_order(block->execution, block->thread_count);

    for (uint64_t i = 0, rank = order.first; i < order.count; i++) {
        thread->rank = (uint32_t)rank;
        thread->thread_id[0] = thread->rank % size[0];
        thread->thread_id[1] = thread->rank / size[0] % size[1];
        thread->thread_id[2] = thread->rank / size[0] / size[1];
        run_whole_thread(block);
        rank = next_in_order(&order, rank);
    }
}

static size_t take_next_lane(struct execution *execution, uint32_t *lanes)
{
    if (!execution->thread_shuffle)
        return take_lowest_lane(lanes);
    size_t lane = execution_thread_order(execution, PTX_WARP_SIZE).first;

    while (!(*lanes >> lane & 1))
        lane = (lane + 1) % PTX_WARP_SIZE;
    *lanes &= ~(1U << lane);
    return lane;
}

static struct ptx_thread *lanes_of(const struct block *block, size_t warp_index)
{
    return block->threads + warp_index * PTX_WARP_SIZE;
}

static void run_warp(struct block *block, size_t index)
{
    const struct ptx_program program = *block->execution->program;
    struct ptx_thread *lanes = lanes_of(block, index);
    uint8_t *frames = block->frames + index * PTX_WARP_SIZE * program.frame_bytes;
    struct warp warp = block->warps[index];

    while (warp.runnable) {
        while (warp.runnable) {
            size_t lane = take_next_lane(block->execution, &warp.runnable);
            enum ptx_pause pause =
                program.run(&lanes[lane], frames + lane * program.frame_bytes, 0);

            if (pause == PTX_AT_WARP_OPERATION)
                warp.at_warp_operation |= 1U << lane;
            else if (pause == PTX_AT_BARRIER)
                warp.at_barrier |= 1U << lane;
            else if (pause == PTX_POLLING)
                warp.polling |= 1U << lane;
            else
                warp.live &= ~(1U << lane);
        }
        warp.runnable = warp_resolve(lanes, warp.at_warp_operation, warp.live);
        warp.at_warp_operation &= ~warp.runnable;
    }
    block->warps[index] = warp;
}

static void count_arrivals(const struct block *block, size_t index, struct barrier *barriers)
{
    uint32_t barriers_seen = 0;

    for (uint32_t rest = block->warps[index].at_barrier; rest;) {
        const struct ptx_thread *thread = &lanes_of(block, index)[take_lowest_lane(&rest)];
        const struct ptx_request *request = &thread->request;

        if (request->selector >= BARRIER_COUNT)
            execution_fault(thread, PTX_TRAP, "there is no barrier %u", request->selector);

        struct barrier *barrier = &barriers[request->selector];
        barrier->threads++;
        barrier->warps += !(barriers_seen >> request->selector & 1);
        barrier->votes += request->value != 0;
        barrier->expected = request->members;
        barriers_seen |= 1U << request->selector;
    }
}

/* Threads that have ended count as arrived, and a thread count is met by whole warps. */
static bool is_complete(const struct barrier *barrier, uint32_t live_threads)
{
    if (barrier->expected == 0)
        return barrier->threads == live_threads;
    return barrier->warps * PTX_WARP_SIZE >= barrier->expected;
}

static void answer_barrier(struct ptx_request *request, const struct barrier *barrier)
{
    request->result =
        request->operation == PTX_ALL ? barrier->votes == barrier->threads : barrier->votes;
}

static bool release_barriers(struct block *block, uint32_t live_threads)
{
    struct barrier barriers[BARRIER_COUNT] = {0};
    bool released = false;

    for (size_t i = 0; i < block->warp_count; i++) {
        /* A warp with a lane still on its way has not arrived. */
        if (!block->warps[i].polling)
            count_arrivals(block, i, barriers);
    }
    for (size_t i = 0; i < block->warp_count; i++) {
        struct warp *warp = &block->warps[i];

        for (uint32_t rest = warp->polling ? 0 : warp->at_barrier; rest;) {
            unsigned lane = take_lowest_lane(&rest);
            struct ptx_request *request = &lanes_of(block, i)[lane].request;

            if (is_complete(&barriers[request->selector], live_threads)) {
                answer_barrier(request, &barriers[request->selector]);
                warp->runnable |= 1U << lane;
                released = true;
            }
        }
        warp->at_barrier &= ~warp->runnable;
    }
    return released;
}

static bool wake_pollers(struct block *block)
{
    bool woke = false;

    for (size_t i = 0; i < block->warp_count; i++) {
        woke |= block->warps[i].polling != 0;
        block->warps[i].runnable |= block->warps[i].polling;
        block->warps[i].polling = 0;
    }
    return woke;
}

/* A GPU would hang, which helps no test. */
static _Noreturn void report_deadlock(const struct block *block)
{
    size_t index = 0;

    while (!block->warps[index].live)
        index++;
    execution_fault(&lanes_of(block, index)[__builtin_ctz(block->warps[index].live)], PTX_TRAP,
                    "deadlock: a wait for threads that never arrive");
}

static bool run_resumable_threads(struct block *block)
{
    for (unsigned polling_rounds = 0; polling_rounds < POLLING_ROUNDS_PER_TURN;) {
        struct order order = execution_thread_order(block->execution, block->warp_count);
        uint32_t live_threads = 0;

        for (size_t i = 0, warp = order.first; i < block->warp_count; i++) {
            run_warp(block, warp);
            live_threads += (uint32_t)__builtin_popcount(block->warps[warp].live);
            warp = next_in_order(&order, warp);
        }
        if (live_threads == 0)
            return true;

        bool released = release_barriers(block, live_threads);
        if (wake_pollers(block))
            polling_rounds++;
        else if (!released)
            report_deadlock(block);
    }
    return false;
}

bool block_run(struct block *block)
{
    if (block->execution->program->frame_bytes > 0) {
        if (!run_resumable_threads(block))
            return false;
    } else if (block->execution->thread_shuffle) {
        run_threads_shuffled(block);
    } else {
        run_threads_in_turn(block);
    }
    block->is_running = false;
    return true;
}
