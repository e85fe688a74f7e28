#include "report/read/scope.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/records.h"

const char *const scope_level_names[] = {"values", "digest", "trace"};

static uint64_t count_or(const cJSON *settings, const char *key, uint64_t fallback)
{
    struct fields fields = {0};
    uint64_t count = field_count(&fields, settings, key, MAX_COUNT);

    return fields.bad ? fallback : count;
}

static char *text_or_null(const cJSON *settings, const char *key)
{
    const char *text = cJSON_GetStringValue(member(settings, key));

    return text ? must_format("%s", text) : NULL;
}

void scope_decode(const cJSON *settings, struct run_scope *scope)
{
    struct fields ignored = {0};

    *scope = (struct run_scope){
        .level =
            field_word(&ignored, settings, "level", scope_level_names, SCOPE_LEVEL_COUNT, false),
        .every = larger(1, count_or(settings, "every", 1)),
        .first_step = count_or(settings, "first_step", 1),
        .last_step = count_or(settings, "last_step", UINT64_MAX),
        .kernels = text_or_null(settings, "kernels"),
        .ranges = text_or_null(settings, "ranges"),
        .graphs = text_or_null(settings, "graphs"),
        .arm = text_or_null(settings, "arm"),
        .watch = count_or(settings, "watch", 0),
        .armings = scope->armings,
        .arming_count = scope->arming_count,
        .step_kernel = text_or_null(settings, "step_kernel"),
        .ring = count_or(settings, "ring", MAX_COUNT),
        .disk = count_or(settings, "disk", MAX_COUNT),
        .max_values = count_or(settings, "max_values", MAX_COUNT),
        .max_digest = count_or(settings, "max_digest", MAX_COUNT),
    };
}

void scope_free(struct run_scope *scope)
{
    free(scope->kernels);
    free(scope->ranges);
    free(scope->graphs);
    free(scope->step_kernel);
    free(scope->arm);
    free(scope->armings);
}

uint64_t scope_armed_at(const struct run_scope *scope, uint64_t step)
{
    uint64_t armed_at = scope->arm ? 0 : 1;

    for (uint32_t i = 0; i < scope->arming_count && scope->armings[i] <= step; i++)
        armed_at = scope->armings[i];
    return armed_at;
}

bool fits_spans(const char *spans, uint64_t number)
{
    for (const char *at = spans; at; at = strchr(at, ',')) {
        char *end;
        uint64_t first = strtoull(at + (*at == ','), &end, 10);
        uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : first;

        if (number >= first && (number <= last || !last))
            return true;
        at = end + (end == at && *end);
    }
    return false;
}

bool fits_globs(const char *globs, const char *name)
{
    for (const char *start = globs;;) {
        const char *end = strchrnul(start, '|');
        char *glob = must_format("%.*s", (int)(end - start), start);
        bool fits = fnmatch(glob, name, 0) == 0;

        free(glob);
        if (fits || !*end)
            return fits;
        start = end + 1;
    }
}
