#include "shim/names/native_caller.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "shim/names/symbols.h"
#include "shim/names/text_ids.h"
#include "shim/recorder.h"
#include "shim/settings.h"

#define PASSING_FILES                                                                              \
    "libphaseshim*|libcuda.so*|libcudart*|libcublas*|libcudnn*|libcufft*|libcurand*|libcusolver*|" \
    "libcusparse*|libcupti*|libnccl*|libtorch*|libc10*|libffi*|libc.so*|libpthread*|libstdc++*"

/* A runtime that is linked statically, and what nvcc writes for <<<>>>. */
#define PASSING_FUNCTIONS                                                                          \
    "cuda[A-Z]*|__cuda*|libcudart_static_*|*__device_stub_*|*cudaLaunchKernel*|*__"                \
    "cudaLaunchKernel*"

enum { DEEPEST = 48, SHORTCUTS = 64, FARTHEST_SHORTCUT = 256 << 10 };

struct known_call {
    struct range address;
    uint32_t source; /* 0 where the search passes through */
};

/* Unwinding costs more than the rest of a launch. The same kernel at the same depth of the stack
 * nearly always has its caller's return address in the same slot, and what is there confirms it. */
struct shortcut {
    const void *depth;
    const struct kernel *kernel;
    const uintptr_t *slot; /* NULL if there was no caller */
};

struct unwinding {
    unsigned count;
    struct {
        uintptr_t address;
        const uintptr_t *slot;
    } calls[DEEPEST];
};

static struct range_map known_calls;
static _Thread_local struct shortcut shortcuts[SHORTCUTS];

static bool look_up(uintptr_t address, uint32_t *source)
{
    recorder_lock();
    const struct known_call *known = range_map_find(&known_calls, address, 1);

    *source = known ? known->source : 0;
    recorder_unlock();
    return known != NULL;
}

/* The host's stub for a kernel has the kernel's own name. */
static bool is_stub(const char *symbol, const struct kernel *kernel)
{
    char *name = cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
    bool stub = globs_match(PASSING_FUNCTIONS, symbol) ||
                (kernel && strcmp(name ? name : symbol, kernel->name) == 0);

    free(name);
    return stub;
}

static uint32_t describe(uintptr_t address, const struct kernel *kernel)
{
    struct code_place place;
    char offset[24];
    uint32_t source = 0;

    /* A return address may be the first byte after its function. */
    if (!symbols_find_file(address - 1, &place) || globs_match(PASSING_FILES, basename(place.file)))
        return 0;
    char *symbol = symbols_find_function(&place);
    char *name = symbol ? cplus_demangle_v3(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT) : NULL;

    snprintf(offset, sizeof offset, "%#" PRIx64, place.offset);
    if (!symbol || !is_stub(symbol, kernel)) {
        recorder_lock();
        source = source_id(place.file, 0, name ? name : symbol ? symbol : offset);
        recorder_unlock();
    }
    free(name);
    free(symbol);
    return source;
}

static uint32_t source_of(uintptr_t address, const struct kernel *kernel)
{
    uint32_t source;

    if (look_up(address, &source))
        return source;
    struct known_call *known = malloc(sizeof *known);

    source = describe(address, kernel);
    if (known) {
        *known = (struct known_call){{address, 1}, source};
        recorder_lock();
        range_map_put(&known_calls, known);
        recorder_unlock();
    }
    return source;
}

static _Unwind_Reason_Code add_call(struct _Unwind_Context *frame, void *closure)
{
    struct unwinding *unwinding = closure;

    unwinding->calls[unwinding->count].address = _Unwind_GetIP(frame);
    unwinding->calls[unwinding->count++].slot = (const uintptr_t *)_Unwind_GetCFA(frame) - 1;
    return unwinding->count < DEEPEST ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* With other callers than last time, the slot may lie between two of their variables. */
__attribute__((no_sanitize("address"))) static uintptr_t read_slot(const uintptr_t *slot)
{
    return *(const volatile uintptr_t *)slot;
}

uint32_t native_caller(const struct kernel *kernel)
{
    const void *depth = __builtin_frame_address(0);
    struct shortcut *shortcut =
        &shortcuts[(position_key((uintptr_t)depth ^ (uintptr_t)kernel) >> 32) % SHORTCUTS];
    struct unwinding unwinding = {.count = 0};
    uint32_t source = 0;

    if (shortcut->depth == depth && shortcut->kernel == kernel &&
        (!shortcut->slot || (look_up(read_slot(shortcut->slot), &source) && source)))
        return source;
    *shortcut = (struct shortcut){depth, kernel, NULL};
    _Unwind_Backtrace(add_call, &unwinding);
    for (unsigned i = 0; !source && i < unwinding.count && unwinding.calls[i].address; i++) {
        source = source_of(unwinding.calls[i].address, kernel);
        shortcut->slot = source ? unwinding.calls[i].slot : NULL;
    }
    /* It may be on another stack, which need not outlive this call. */
    if (source && (uintptr_t)shortcut->slot - (uintptr_t)depth > FARTHEST_SHORTCUT)
        shortcut->depth = NULL;
    return source;
}
