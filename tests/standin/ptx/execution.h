/* tests/standin/ptx/execution.h: one launch while it runs, on one host thread. */
#pragma once

#include "abi.h"
#include "ptx.h"
#include "support.h"

#include <setjmp.h>

enum { RECENT_SPANS = 8, JUNK_BYTE = 0xcd };

struct execution {
    struct ptx_grid grid; /* first, so that a thread leads here */
    const struct ptx_program *program;
    const struct ptx_device *device;
    const char *kernel_name;
    const struct ptx_launch *launch;
    struct ptx_result *result;
    uint64_t thread_shuffle; /* the state of a generator; 0 keeps threads in ascending order */

    struct ptx_span recent_spans[RECENT_SPANS];
    unsigned span_lookups;
    struct block *blocks; /* all that were allocated, since a fault skips their owners */
    struct arena arena;
    enum ptx_status status;
    jmp_buf on_fault;
};

/* Visits first + i * stride modulo count, which is every number since stride is coprime to count.
 */
struct order {
    uint64_t count;
    uint64_t first;
    uint64_t stride;
};

static inline uint64_t next_in_order(const struct order *order, uint64_t number)
{
    return (number + order->stride) % order->count;
}

/* grid.c. For `count` threads, warps or lanes: ascending, or a new one at each call if they are
 * shuffled. */
struct order execution_thread_order(struct execution *execution, uint64_t count);

/* The caller sets the members above `recent_spans`, and zeroes the rest. */
enum ptx_status execution_run(struct execution *execution, uint64_t seed);
/* Ends the launch. */
_Noreturn void execution_fault(const struct ptx_thread *thread, enum ptx_status status,
                               const char *format, ...) PTX_PRINTF(3);

static inline struct execution *execution_of(const struct ptx_thread *thread)
{
    return (struct execution *)thread->grid;
}

/* block.c. Returns an idle block, or else a new one, ready to run as block `number`. */
struct block *block_start(struct execution *execution, uint64_t number);
/* True once all its threads have ended; false if it seems to wait for something outside it. */
bool block_run(struct block *block);
void block_free_all(struct execution *execution);

/* warp.c. Answers the requests that can be answered, and returns the lanes that may go on. */
uint32_t warp_resolve(struct ptx_thread *lanes, uint32_t waiting, uint32_t live);

/* matrix.c. Answers a whole warp's request on fragments. */
void matrix_answer(struct ptx_thread *lanes, uint32_t group, enum ptx_collective operation);

static inline unsigned take_lowest_lane(uint32_t *lanes)
{
    unsigned lane = (unsigned)__builtin_ctz(*lanes);

    *lanes &= *lanes - 1;
    return lane;
}
