/* phase/monitor.h: passes on the violations that phase asserts leave in their logs: a line on
 * standard error and, under the shim, records for the report. It reads host memory alone, so it
 * goes on when the context has died. Safe from any thread. It needs libc alone. */
#pragma once

#include <stddef.h>

#include "kernels/phase.h"

/* The owner fills in the first part, and keeps all of it alive until monitor_remove. */
struct machine {
    const char *name;
    bool is_checker;
    struct phase_log *log;
    /* Each gives a name that lives as long as the machine, or NULL. */
    const char *(*site_name)(const struct machine *machine, uint32_t site);
    const char *(*phase_name)(const struct machine *machine, int32_t phase);
    uint32_t id; /* in the report */

    uint32_t printed;
    uint32_t recorded;
    uint64_t counted; /* beyond those that are kept */
    struct machine *next;
};

struct monitor_sink {
    void (*violation)(const struct machine *machine, const struct phase_violation *violation);
    void (*count)(const struct machine *machine, uint64_t more);
    void (*flush)(void);
};

/* Whoever calls this must then poll with a sink. A trap waits for both the line and the record. */
void monitor_expect_sink(void);

void monitor_add(struct machine *machine);

/* Waits, for a moment at most, until the sink has had what is in the log. */
void monitor_remove(struct machine *machine);

/* `sink` is NULL to print alone. */
void monitor_poll(const struct monitor_sink *sink);

/* A phase as messages give it: "LOADED(1)" for a checker, "loaded" for a rule, or "1". */
struct phase_text {
    char text[96];
};
struct phase_text phase_text(const struct machine *machine, int32_t phase);
