/* tests/standin/driver/counters.h: what the program asked of the device. Needs the API lock. */
#pragma once

#include <stdint.h>

/* Work sent to a capturing stream counts nowhere until its graph runs. */
struct counters {
    uint64_t launches; /* kernels, outside graphs */
    uint64_t copies;   /* outside graphs */
    uint64_t memsets;  /* outside graphs */
    uint64_t graph_launches;
    uint64_t nodes_run;
    uint64_t synchronisations;
    uint64_t module_loads;
};

/* Executions, inside graphs or not. */
struct kernel_counters {
    uint64_t launches;
    uint64_t bytes_read;
    uint64_t bytes_written;
    char name[];
};

extern struct counters counters;

/* Kernels of one name share counters, which last as long as the process. */
struct kernel_counters *counters_for_kernel(const char *name);
void counters_write(const char *path);
