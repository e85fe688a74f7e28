/* kernels/phase.h: a phase machine as the host and the device both see it. A program's own checker
 * and the machines of a rules file are the same thing here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CHECKER_KERNEL_PREFIX "phaseshim_checker_"

enum { KEPT_VIOLATIONS = 100, NO_SITE = 0 };

/* When an update ran. All zero where no shim is counting. */
struct moment {
    uint32_t step;
    uint32_t replay; /* graph launches so far */
    uint32_t in_graph;
};

/* In device memory. All zero is a machine in phase 0 that is checking. */
struct phase_state {
    /* The phase, and above it the site that set it: a caller's tag, or a kernel's id. One word, so
     * that updates from two streams cannot mix. */
    uint64_t word;
    uint64_t previous_word;
    uint64_t violations;
    struct moment set_at;
    struct moment launch; /* of the graph that is running, for a checker's nodes */
    uint32_t muted;
};

struct phase_move {
    uint64_t expected; /* bit i stands for phase `lowest` + i */
    int32_t lowest;
    int32_t next;
};

struct phase_violation {
    struct phase_move move;
    int32_t actual;
    uint32_t site;
    uint32_t setter;
    struct moment moment;
    struct moment set_at;
    uint32_t traps;
    uint32_t ready; /* stored last */
};

/* In the host's own memory, mapped for the device, so that it outlives the context. */
struct phase_log {
    uint64_t count;
    uint32_t acknowledged; /* by the host: how many it has passed on */
    struct phase_violation kept[KEPT_VIOLATIONS];
};

/* The parameter of a checker's kernels. */
struct checker_update {
    uint64_t state;
    uint64_t log;
    int32_t expected;
    int32_t next;
    uint32_t tag;
    uint32_t traps;
    struct moment moment;

    /* For the shim, which finds these in a graph's nodes. */
    uint32_t machine; /* its id in the report; 0 in a kernel that is no update */
    uint64_t context;
};
