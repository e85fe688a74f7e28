/* tests/standin/driver/settings.h: the STANDIN_* variables, read once, at the first call. A bad
 * value stops the process. Safe from any thread. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

struct settings {
    uint64_t seed;
    uint64_t atomics_seed; /* 0 if atomics are not shuffled */
    uint64_t delay_ms;
    int driver_version;
    int devices; /* in the machine, visible or not */
    bool concurrent_managed_access;
    bool copies_are_batches;
    const char *counters_path; /* NULL if none */
    const char *touches_path;  /* NULL if none */
    const char *failing_call;  /* NULL if none */
    uint64_t failing_nth;      /* from 1; 0 means every call */
    CUresult failing_result;
};

const struct settings *settings(void);
