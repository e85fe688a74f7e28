/* Runs the blocks of a launch, one at a time wherever the kernel allows it. */
#include "execution.h"

#include <fenv.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

/* As on a GPU, blocks that wait for one another must all fit at once. */
enum { MAX_RESIDENT_BLOCKS = 1024 };

struct waiting_blocks {
    struct block *blocks[MAX_RESIDENT_BLOCKS];
    size_t count;
};

void execution_fault(const struct ptx_thread *thread, enum ptx_status status, const char *format,
                     ...)
{
    struct execution *execution = execution_of(thread);
    char *message = execution->result->message;
    size_t size = sizeof execution->result->message;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, size, format, arguments);
    va_end(arguments);

    size_t length = strlen(message);
    snprintf(message + length, size - length, ", by thread (%u,%u,%u) of block (%u,%u,%u) in %s",
             thread->thread_id[0], thread->thread_id[1], thread->thread_id[2], thread->block_id[0],
             thread->block_id[1], thread->block_id[2], execution->kernel_name);
    execution->status = status;
    longjmp(execution->on_fault, 1);
}

static uint64_t scramble(uint64_t value)
{
    value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        uint64_t remainder = a % b;

        a = b;
        b = remainder;
    }
    return a;
}

static struct order choose_order(uint64_t count, uint64_t seed)
{
    struct order order = {count, scramble(seed) % count, scramble(~seed) % count};

    while (greatest_common_divisor(order.stride, count) != 1)
        order.stride++;
    return order;
}

struct order execution_thread_order(struct execution *execution, uint64_t count)
{
    if (!execution->thread_shuffle)
        return (struct order){count, 0, 1};
    execution->thread_shuffle = scramble(execution->thread_shuffle) | 1;
    return choose_order(count, execution->thread_shuffle);
}

static void retry_waiting(struct waiting_blocks *waiting)
{
    size_t still_waiting = 0;

    for (size_t i = 0; i < waiting->count; i++) {
        if (!block_run(waiting->blocks[i]))
            waiting->blocks[still_waiting++] = waiting->blocks[i];
    }
    waiting->count = still_waiting;
}

static void wait_until_at_most(const struct ptx_device *device, struct waiting_blocks *waiting,
                               size_t count)
{
    while (waiting->count > count) {
        if (device->waiting)
            device->waiting(device->owner);
        else
            sched_yield();
        retry_waiting(waiting);
    }
}

/* A GPU starts blocks in ascending order, and scans rely on that: a block may wait for those below
 * it. So once one waits, the seeded order ends. */
static void finish_in_ascending_order(struct execution *execution, const struct order *order,
                                      uint64_t started_count, struct block *stalled)
{
    struct waiting_blocks waiting = {{stalled}, 1};
    uint8_t *started = arena_allocate(&execution->arena, order->count / 8 + 1);

    for (uint64_t i = 0, number = order->first; i < started_count; i++) {
        started[number / 8] |= 1U << number % 8;
        number = next_in_order(order, number);
    }
    for (uint64_t number = 0; number < order->count; number++) {
        if (started[number / 8] >> number % 8 & 1)
            continue;
        wait_until_at_most(execution->device, &waiting, MAX_RESIDENT_BLOCKS - 1);
        waiting.blocks[waiting.count++] = block_start(execution, number);
        retry_waiting(&waiting);
    }
    wait_until_at_most(execution->device, &waiting, 0);
}

static void run_blocks(struct execution *execution, uint64_t seed)
{
    const uint32_t *counts = execution->grid.block_count;
    uint64_t count = (uint64_t)counts[0] * counts[1] * counts[2];

    if (count == 0)
        return;

    struct order order = choose_order(count, seed);
    for (uint64_t i = 0, number = order.first; i < count; i++) {
        struct block *block = block_start(execution, number);

        if (!block_run(block)) {
            finish_in_ascending_order(execution, &order, i + 1, block);
            return;
        }
        number = next_in_order(&order, number);
    }
}

static void run_until_fault(struct execution *execution, uint64_t seed)
{
    if (!setjmp(execution->on_fault))
        run_blocks(execution, seed);
}

enum ptx_status execution_run(struct execution *execution, uint64_t seed)
{
    fenv_t program_environment;

    /* The program's rounding mode and flush-to-zero setting are not the GPU's. */
    fegetenv(&program_environment);
    fesetenv(FE_DFL_ENV);
    run_until_fault(execution, seed);
    fesetenv(&program_environment);

    block_free_all(execution);
    arena_free(&execution->arena);
    execution->result->global_bytes_read = execution->grid.bytes_read;
    execution->result->global_bytes_written = execution->grid.bytes_written;
    return execution->status;
}
