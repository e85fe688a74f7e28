/* shim/settings.h: the PHASESHIM_ variables, read once at the first CUDA call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum level { LEVEL_OFF, LEVEL_TRACE, LEVEL_DIGEST, LEVEL_VALUES, LEVEL_COUNT };

extern const char *const level_names[LEVEL_COUNT];

enum cupti_mode { CUPTI_MODE_OFF, CUPTI_MODE_AUTO, CUPTI_MODE_TIMING };

struct settings {
    const char *output;
    enum level level;
    uint64_t every;
    uint64_t recheck; /* of so many probed steps, one looks at what rests; 1 where nothing may */
    uint64_t first_step;
    uint64_t last_step;
    const char *kernels; /* NULL selects all */
    const char *ranges;  /* likewise */
    const char *graphs;  /* likewise; else a list that spans_hold can read */
    uint64_t watch;      /* an owner's number, or 0 */
    const char *arming;
    bool waits_for_arming;
    bool sources;
    bool skips_copies;       /* and memsets, but not copies to the host */
    const char *step_kernel; /* NULL ends a step at a copy to the host */
    const char *rules;
    bool adapter;
    enum cupti_mode cupti;
    bool signatures;
    bool waits_when_full;
    uint64_t ring_bytes;
    uint64_t disk_bytes;
    uint64_t values_bytes; /* the largest region whose values are kept; 0 covers downloads too */
    uint64_t digest_bytes; /* the largest region that is probed at all */
};

extern struct settings settings;

/* Sets every field, a bad variable's to its default. Returns false if there was one, with a
 * sentence in `problem` that names it and what it takes. */
bool settings_read(struct settings *out, char *problem, size_t problem_size);

/* Whether `number` is in a list such as "2,5-7,9-". */
bool spans_hold(const char *spans, uint64_t number);

/* Whether `name` matches one of the globs, which are separated by '|'. */
bool globs_match(const char *globs, const char *name);
