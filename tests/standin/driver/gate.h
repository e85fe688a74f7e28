/* tests/standin/driver/gate.h: what every call passes on its way in, and the driver's life from
 * cuInit to exit.
 *
 * Locking: one lock, the API lock, guards all state unless its header says otherwise. It is
 * dropped while a call waits, and while a kernel, copy or host function runs. */
#pragma once

#include "exports.h"

#include <cuda.h>
#include <pthread.h>

enum needs {
    NEEDS_NOTHING = 0,
    NEEDS_INIT = 1,
    NEEDS_HEALTH = NEEDS_INIT | 2,    /* no sticky error */
    NEEDS_CONTEXT = NEEDS_HEALTH | 4, /* a live current context */
    UNSAFE = 8,                       /* "potentially unsafe" while a stream captures */
};

extern pthread_mutex_t api_lock;

/* On success the lock is held until gate_leave, unless the call needs nothing. */
CUresult gate_enter(const struct entry *entry, unsigned needs);
CUresult gate_leave(unsigned needs, CUresult result);

/* The export that this thread is in. */
const struct entry *gate_current_entry(void);
/* Stops the process, naming that export and the case. */
_Noreturn void unimplemented(const char *what);

/* Marks this thread as the one that runs host functions, which may not call the driver. */
void gate_forbid_this_thread(void);
bool gate_is_shutting_down(void);

/* The first fault on the device. Nothing clears it. */
CUresult sticky_error(void);
void sticky_error_raise(CUresult error);
