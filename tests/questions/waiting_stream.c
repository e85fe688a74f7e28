/* What does the driver do while a stream is held up? A timer lets it go if a call waits for it. */
#include <signal.h>
#include <sys/time.h>

#include "graphs.h"

enum { MANY_LAUNCHES = 4096, NEW_PAGES = 64 << 20, BRIEFLY_MS = 100, LONG_MS = 5000 };

static volatile sig_atomic_t is_open;

static void let_go(int unused)
{
    (void)unused;
    if (!is_open)
        open_gate();
    is_open = true;
}

static void hold(long milliseconds)
{
    struct itimerval timer = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};

    is_open = false;
    close_gate(stream);
    REQUIRE(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static CUresult finish(void)
{
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    let_go(0);
    return cuStreamSynchronize(stream);
}

/* The checker frees its state behind updates that may still be queued. */
static void ask_if_a_free_waits(CUdeviceptr values)
{
    hold(BRIEFLY_MS);
    increment(stream, values, 1, 0);
    CHECK(cuMemFree(values));
    answer_whether("cuMemFree waits for queued work", is_open);
    CHECK(finish());
}

/* Probes use up this room three times as fast as the program alone. */
static void ask_how_many_launches_fit(CUdeviceptr values)
{
    unsigned queued = 0;

    hold(LONG_MS);
    for (; queued < MANY_LAUNCHES && !is_open; queued++)
        increment(stream, values, 1, 0);
    printf("launches before one waits, up to %d: %u\n", MANY_LAUNCHES, queued);
    CHECK(finish());
}

/* cuda.h forbids it, and a probe that follows a stale pointer on another stream may do it. */
static void ask_if_pool_memory_is_there_early(void)
{
    CUstream other = new_stream();
    CUdeviceptr values;

    hold(LONG_MS);
    CHECK(cuMemAllocAsync(&values, NEW_PAGES, stream));
    increment(other, values, 1, 0);
    answer_with_code("using pool memory before its allocation has run", cuStreamSynchronize(other));
    finish();
}

int main(void)
{
    struct sigaction action = {.sa_handler = let_go, .sa_flags = SA_RESTART};

    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0);
    start_cuda();
    CUdeviceptr values = new_floats(1, 0);

    /* The first launch may load the kernel, which may wait. */
    increment(stream, values, 1, 0);
    CHECK(cuCtxSynchronize());
    ask_how_many_launches_fit(values);
    ask_if_a_free_waits(values);
    ask_if_pool_memory_is_there_early();
    return 0;
}
