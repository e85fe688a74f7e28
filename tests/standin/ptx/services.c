#include "services.h"

#include "execution.h"
#include "rounding.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static _Noreturn void bad_access(struct ptx_thread *thread, const char *space, uint64_t address,
                                 uint32_t size)
{
    bool is_misaligned = address % size != 0;

    execution_fault(thread, is_misaligned ? PTX_MISALIGNED_ADDRESS : PTX_ILLEGAL_ADDRESS,
                    "%s %s access of %" PRIu32 " bytes at %#" PRIx64,
                    is_misaligned ? "misaligned" : "out-of-bounds", space, size, address);
}

static bool holds(const struct ptx_span *span, uint64_t address, uint32_t size)
{
    uint64_t offset = address - span->base;

    return offset < span->size && size <= span->size - offset;
}

static const struct ptx_span *find_allocation(struct execution *execution, uint64_t address,
                                              uint32_t size)
{
    const struct ptx_device *device = execution->device;
    struct ptx_span found;

    for (size_t i = 0; i < RECENT_SPANS; i++) {
        if (holds(&execution->recent_spans[i], address, size))
            return &execution->recent_spans[i];
    }
    if (!device->find_span(device->owner, address, &found) || !holds(&found, address, size))
        return NULL;

    struct ptx_span *oldest = &execution->recent_spans[execution->span_lookups++ % RECENT_SPANS];
    *oldest = found;
    return oldest;
}

/* NULL if the address is in no window. */
static void *locate_in_window(struct ptx_thread *thread, uint64_t address, uint32_t size,
                              unsigned access)
{
    const struct ptx_grid *grid = thread->grid;
    uint64_t offset = address % PTX_WINDOW_BYTES;
    struct ptx_span window = {0};
    const char *space;

    switch (address - offset) {
    case PTX_SHARED_WINDOW:
        space = "shared";
        window = (struct ptx_span){0, grid->shared_bytes, thread->shared};
        break;
    case PTX_LOCAL_WINDOW:
        space = "local";
        window = (struct ptx_span){0, grid->local_bytes, thread->local};
        break;
    case PTX_PARAM_WINDOW:
        space = "param";
        if (!(access & PTX_WRITE))
            window = (struct ptx_span){0, grid->param_bytes, (void *)grid->params};
        break;
    default:
        return NULL;
    }
    if (offset % size != 0 || !holds(&window, offset, size))
        bad_access(thread, space, offset, size);
    return (uint8_t *)window.host + offset;
}

static void *locate(struct ptx_thread *thread, uint64_t address, uint32_t size, unsigned access,
                    unsigned slot)
{
    struct ptx_grid *grid = thread->grid;
    void *in_window = access & PTX_GENERIC ? locate_in_window(thread, address, size, access) : NULL;

    if (in_window)
        return in_window;

    const struct ptx_span *span = find_allocation(execution_of(thread), address, size);
    if (!span || address % size != 0)
        bad_access(thread, "global", address, size);

    const struct ptx_launch *launch = execution_of(thread)->launch;
    if (!launch->touched)
        grid->spans[slot] = (struct ptx_cached_span){span->base, span->size, span->host};
    if (launch->touched && access & PTX_READ)
        launch->touched(launch->touches, address, false);
    if (launch->touched && access & PTX_WRITE)
        launch->touched(launch->touches, address, true);
    grid->bytes_read += access & PTX_READ ? size : 0;
    grid->bytes_written += access & PTX_WRITE ? size : 0;
    return (uint8_t *)span->host + (address - span->base);
}

const void *device_bytes(struct ptx_thread *thread, uint64_t address, uint32_t size)
{
    return locate(thread, address, size, PTX_GENERIC, 0);
}

const char *device_string(struct ptx_thread *thread, uint64_t address)
{
    const char *start = device_bytes(thread, address, 1);

    for (const char *at = start; *at; at++) {
        if (device_bytes(thread, ++address, 1) != at + 1)
            bad_access(thread, "global", address, 1);
    }
    return start;
}

static void trap(struct ptx_thread *thread)
{
    execution_fault(thread, PTX_TRAP, "trap");
}

static void unsupported(struct ptx_thread *thread, const char *what)
{
    ptx_stop("unsupported PTX: %s, in %s", what, execution_of(thread)->kernel_name);
}

static void assert_failed(struct ptx_thread *thread, uint64_t message, uint64_t file, uint32_t line,
                          uint64_t function)
{
    const char *condition = device_string(thread, message);

    /* The wording is a real driver's. */
    fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
            device_string(thread, file), line, function ? device_string(thread, function) : "",
            thread->block_id[0], thread->block_id[1], thread->block_id[2], thread->thread_id[0],
            thread->thread_id[1], thread->thread_id[2], condition);
    execution_fault(thread, PTX_ASSERT, "assertion `%s` failed", condition);
}

static void set_conditional(struct ptx_thread *thread, uint64_t handle, uint32_t value)
{
    const struct ptx_device *device = execution_of(thread)->device;

    if (!device->set_conditional || !device->set_conditional(device->owner, handle, value))
        execution_fault(thread, PTX_ILLEGAL_ADDRESS,
                        "cudaGraphSetConditional on the unknown handle %#" PRIx64, handle);
}

static uint64_t nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

const struct ptx_services ptx_services = {
    .locate = locate,
    .bad_access = bad_access,
    .trap = trap,
    .unsupported = unsupported,
    .assert_failed = assert_failed,
    .print = device_print,
    .set_conditional = set_conditional,
    .nanoseconds = nanoseconds,
    .round_float = round_float,
    .round_integer = round_integer,
    .directed = round_directed,
};
