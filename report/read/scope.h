/* report/read/scope.h: what a run was told to keep, from the settings in its header. */
#pragma once

#include "report/read/fields.h"

enum scope_level { SCOPE_VALUES, SCOPE_DIGEST, SCOPE_TRACE, SCOPE_LEVEL_COUNT };

extern const char *const scope_level_names[SCOPE_LEVEL_COUNT];

/* A text is NULL if its variable was not set. */
struct run_scope {
    enum scope_level level;
    uint64_t every;
    uint64_t first_step;
    uint64_t last_step;
    char *kernels;
    char *ranges;
    char *graphs;
    char *step_kernel;
    char *arm;
    uint64_t watch;
    uint64_t *armings; /* the steps at which the window began anew, from the records */
    uint32_t arming_count;
    uint64_t ring;
    uint64_t disk;
    uint64_t max_values;
    uint64_t max_digest;
};

/* Settings only explain, so one that is missing or wrong is taken to have excluded nothing. */
void scope_decode(const cJSON *settings, struct run_scope *scope);
void scope_free(struct run_scope *scope);

/* The step that the window counted as its first when `step` ran; 0 if it was waiting to be armed.
 */
uint64_t scope_armed_at(const struct run_scope *scope, uint64_t step);

/* Whether the number is in a list such as "2,5-7". */
bool fits_spans(const char *spans, uint64_t number);

/* Whether `name` fits one of the globs, which are separated by '|'. */
bool fits_globs(const char *globs, const char *name);
