/* cupti/ranges.h: the ranges that each thread has open. They are kept from the program's start,
 * before anything is recorded, so this needs libc alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_OPEN_RANGES = 128 };

struct open_range {
    char *name;
    const void *domain; /* that pops it */
    uint64_t id;        /* of one that is started and ended, and not pushed and popped; else 0 */
    uint64_t serial;    /* counts the thread's ranges */
    bool is_module;

    /* For the reader, and zero at first. */
    bool has_operation;
    uint32_t label;
    uint32_t parent_label;
    bool is_selected;
};

/* Outermost first. */
struct open_ranges {
    uint64_t opened;
    uint32_t count;
    uint32_t unlisted; /* the innermost pushes, for which there was no room */
    struct open_range items[MAX_OPEN_RANGES];
};

/* These act on the calling thread, and leave errno alone. */
void ranges_push(const void *domain, const char *name);
void ranges_pop(const void *domain);
void ranges_enter_module(const char *path);
void ranges_leave_module(void);
uint64_t ranges_start(const char *name);

/* From any thread. */
void ranges_end(uint64_t id);

/* NULL if the thread has never had one. */
struct open_ranges *ranges_of_thread(void);
