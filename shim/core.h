/* shim/core.h: the one interface between the thin preload and the core that it loads. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "phase/link.h"
#include "shim/cuda_api.h"
#include "shim/marks.h"

#define CORE_LIBRARY "libphaseshim-core.so"
#define CORE_ENTRY "phaseshim_core_start"
#define EXPORTED __attribute__((visibility("default")))
#define UNWRAP(...) __VA_ARGS__

/* What a handler must know about the entry that the application called. */
struct call {
    void *real;
    CUstream default_stream; /* what a NULL stream means in this entry */
};

/* The driver's own entry, for a handler to call with the application's arguments. */
#define REAL(call, name) ((__typeof__(name) *)(call)->real)

struct torch_tensor {
    uint64_t address;
    const int64_t *sizes;
    const int64_t *strides; /* NULL where it is contiguous */
    uint64_t rank;
    int scalar_type; /* c10::ScalarType */
};

struct tracing_link {
    /* Once, after the core has started. `claimed`: the program has already asked for CUPTI. */
    void (*offer_slot)(bool (*in_hook)(void), bool claimed);
    void (*yield_slot)(void);

    /* At the start of each hook: records the launches that bypassed the hooks since the last. */
    void (*catch_up)(void);
};

struct core {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HANDLER(handler, params) CUresult (*on_##handler)(const struct call *call, UNWRAP params);
#include "shim/hooks.def"

    /* A block of PyTorch's caching allocator; a negative size is a free. */
    void (*on_torch_block)(uint64_t address, int64_t size);
    void (*on_torch_tensor)(const struct torch_tensor *tensor);
    void (*on_exec)(void);
    void (*on_error)(CUresult answer);

    const struct shim_link *link;
    const struct tracing_link *tracing;
};

/* What the program may have changed by its first CUDA call. */
struct process_start {
    char folder[PATH_MAX]; /* empty if it is not known */
    char output[PATH_MAX]; /* PHASESHIM_OUTPUT, and PHASESHIM_RULES */
    char rules[PATH_MAX];
    bool lacks_stderr;
};

/* `find` gives the driver's own address for an exported name, or NULL. Returns NULL where calls
 * are to go straight to the driver; the core has then said why, unless it was switched off. */
typedef const struct core *core_start(const char *preload_version, void *(*find)(const char *),
                                      const struct marks *marks, const struct process_start *start);
