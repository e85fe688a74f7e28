/* shim/preload/preload.h: what the files of libphaseshim.so share. The library needs libc alone
 * and does nothing until a CUDA call, so a shell or compiler that inherits it is not affected. */
#pragma once

#include "shim/core.h"

enum hook {
#define EXPORT(symbol, handler, default_stream, params, args) HOOK_##symbol,
#include "shim/hooks.def"
    HOOK_cuGetProcAddress,
    HOOK_cuGetProcAddress_v2,
    HOOK_COUNT
};

extern const struct marks marks;

/* This library's own, or NULL. */
const char *preload_path(void);

/* libc's dlsym, which never answers with a hook in place of the driver's entry. */
void *real_dlsym(void *handle, const char *name);

/* What the program would get from errno and dlerror. The shim's own calls of the loader go between
 * these two, which leave both as they were. */
struct programs_errors {
    int number;
    void *loader_message;
};

struct programs_errors lookups_begin(void);
void lookups_end(struct programs_errors errors);

/* The driver's own address for an exported name, or for a hook's; NULL if it has none. */
void *driver_symbol(const char *name);
void *driver_entry(enum hook hook);

/* What driver_entry gives, once it has been called. */
extern _Atomic(void *) driver_entries[HOOK_COUNT] __attribute__((visibility("hidden")));

/* What a hook returns when the driver lacks its entry, or there is no driver. */
#define NO_DRIVER_ENTRY CUDA_ERROR_NOT_FOUND

/* The core, if it is recording and this thread is not already inside it. Then the caller must
 * pass `saved_errno` to core_leave. Only a CUDA call may `load` it. */
const struct core *core_enter(bool load, int *saved_errno);
void core_leave(int saved_errno);

/* Set once it is settled that this process records nothing, as at PHASESHIM_LEVEL=off. */
extern _Atomic bool core_is_off __attribute__((visibility("hidden")));

/* For an answer other than success, on its way to the program. */
void core_heed_error(CUresult answer);

/* False also in a child of vfork, which shares the memory of the process that loaded it. */
bool core_is_of_this_process(void);
bool core_is_entered(void);

/* Lets the core have CUPTI, until the program wants it. */
void cupti_slot_offer(const struct tracing_link *tracing);

/* For a name that the program is about to look up. */
void cupti_slot_heed_lookup(const char *name);
