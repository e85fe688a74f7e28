/* tests/standin/driver/tests/fixture.h: a context and two small kernels.
 *
 * Each test is a process of its own, and the driver reads its settings at the first call. Unless a
 * test sets STANDIN_DELAY_MS, work runs only when something waits for it. */
#pragma once

#include <criterion/criterion.h>
#include <cuda.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define RETURNS(call, expected)                                                                    \
    do {                                                                                           \
        CUresult returned = (call);                                                                \
        cr_assert_eq(returned, expected, "%s returned %d, not %s", #call, returned, #expected);    \
    } while (0)
#define OK(call) RETURNS(call, CUDA_SUCCESS)

#define MIB ((size_t)1 << 20)

extern const char test_ptx[];
extern CUcontext context;
extern CUmodule module;
/* append(unsigned *word, unsigned digit) sets *word to *word * 10 + digit, so that a word spells
 * the order in which launches ran. */
extern CUfunction append_kernel;
extern CUfunction trap_kernel;

void start_gpu(void);

CUstream new_stream(unsigned flags);
CUevent new_event(void);
/* A zero in device memory. */
CUdeviceptr new_word(void);
/* A zero in pinned memory, which the host can watch without waiting. */
unsigned *new_pinned_word(void);
CUdeviceptr on_device(const void *pinned);
/* Waits for the whole context first. */
unsigned read_word(CUdeviceptr word);

CUresult append(CUstream stream, CUdeviceptr word, unsigned digit);

CUgraph new_graph(void);
/* Valid until the next call. */
const CUDA_KERNEL_NODE_PARAMS *append_params(CUdeviceptr word, unsigned digit);
/* `after` may be NULL. */
CUgraphNode add_append(CUgraph graph, CUgraphNode after, CUdeviceptr word, unsigned digit);
size_t count_nodes(CUgraph graph);
CUgraphExec instantiate(CUgraph graph);
/* Clears the word, launches the graph, and returns the word. */
unsigned replay(CUgraphExec exec, CUdeviceptr word);

void in_other_thread(void (*work)(void));

struct ending {
    int status; /* as from waitpid */
    char errors[1024];
};

/* Runs `work` in a forked child, which then calls exit. */
struct ending in_child(void (*work)(void));
void assert_stops(void (*work)(void), const char *message);
