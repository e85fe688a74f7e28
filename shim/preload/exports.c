/* shim/preload/exports.c: the exported driver entries, one for each row of the table. */
#include "shim/preload/preload.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
#define EXPORT(symbol, handler, default_stream, params, args)                                      \
    EXPORTED CUresult symbol params                                                                \
    {                                                                                              \
        if (core_is_off && driver_entries[HOOK_##symbol])                                          \
            return ((__typeof__(symbol) *)driver_entries[HOOK_##symbol])args;                      \
        struct call call = {driver_entry(HOOK_##symbol), default_stream};                          \
        int saved_errno;                                                                           \
                                                                                                   \
        if (!call.real)                                                                            \
            return NO_DRIVER_ENTRY;                                                                \
        const struct core *core = core_enter(true, &saved_errno);                                  \
        if (!core)                                                                                 \
            return REAL(&call, symbol) args;                                                       \
        core->tracing->catch_up();                                                                 \
        CUresult answer = core->on_##handler(&call, UNWRAP args);                                  \
        core_leave(saved_errno);                                                                   \
        if (answer != CUDA_SUCCESS)                                                                \
            core_heed_error(answer);                                                               \
        return answer;                                                                             \
    }

/* The thread waits outside the core, so a signal handler that ends the process finds it free. */
#define WAIT(symbol, params, args)                                                                 \
    EXPORTED CUresult symbol params                                                                \
    {                                                                                              \
        __typeof__(symbol) *real = driver_entry(HOOK_##symbol);                                    \
        CUresult answer = real ? real args : NO_DRIVER_ENTRY;                                      \
                                                                                                   \
        if (answer != CUDA_SUCCESS)                                                                \
            core_heed_error(answer);                                                               \
        return answer;                                                                             \
    }
#include "shim/hooks.def"
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
