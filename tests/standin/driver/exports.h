/* tests/standin/driver/exports.h: the library's exported functions. Safe from any thread. */
#pragma once

#include <stdbool.h>

struct entry {
    const char *name;   /* as cuGetProcAddress takes it: cuMemcpyHtoD */
    const char *symbol; /* as exported: cuMemcpyHtoD_v2_ptds */
    int first_version;
    bool per_thread_stream;
    void (*address)(void);
};

/* Whether an entry has this name or symbol. */
bool exports_know(const char *name);
