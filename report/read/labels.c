#include "report/read/labels.h"

#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/scope.h"

/* A program that never pops its ranges nests them without end. */
enum { DEEPEST_PATH = 8 };

static char *optional_text(struct fields *fields, const cJSON *record, const char *key)
{
    return member(record, key) ? must_format("%s", field_text(fields, record, key)) : NULL;
}

static uint32_t look_up(const struct index_map *by_id, struct fields *fields, const cJSON *record,
                        const char *key)
{
    uint64_t id = field_count_or_zero(fields, record, key, UINT32_MAX);

    return id ? index_map_get(by_id, id) : 0;
}

static void decode_source(struct labels *labels, struct fields *fields, const cJSON *record)
{
    struct source *source = APPEND(labels->sources, labels->source_count);

    source->file = optional_text(fields, record, "file");
    source->function = optional_text(fields, record, "function");
    source->line = (uint32_t)field_count_or_zero(fields, record, "line", UINT32_MAX);
    *index_map_at(&labels->sources_by_id, field_count(fields, record, "id", UINT32_MAX)) =
        labels->source_count;
}

static void decode_range(struct labels *labels, struct fields *fields, const cJSON *record)
{
    struct named_range *range = APPEND(labels->ranges, labels->range_count);

    range->name = must_format("%s", field_text(fields, record, "name"));
    range->parent = look_up(&labels->ranges_by_id, fields, record, "parent");
    range->is_module = field_flag(record, "module");
    *index_map_at(&labels->ranges_by_id, field_count(fields, record, "id", UINT32_MAX)) =
        labels->range_count;
}

bool labels_decode(struct labels *labels, struct fields *fields, const char *type,
                   const cJSON *record)
{
    if (strcmp(type, "source") == 0)
        decode_source(labels, fields, record);
    else if (strcmp(type, "range") == 0)
        decode_range(labels, fields, record);
    else
        return false;
    return true;
}

struct label label_decode(const struct labels *labels, struct fields *fields, const cJSON *record)
{
    return (struct label){look_up(&labels->sources_by_id, fields, record, "source"),
                          look_up(&labels->ranges_by_id, fields, record, "range")};
}

char *range_path(const struct labels *labels, uint32_t range)
{
    char *path = NULL;
    bool has_module = false;

    for (unsigned depth = 0; range && depth < DEEPEST_PATH;
         range = labels->ranges[range - 1].parent) {
        const struct named_range *outer = &labels->ranges[range - 1];

        /* A module's path names the modules around it already. */
        if (outer->is_module && has_module)
            continue;
        char *longer = must_format("%s%s%s", outer->name, path ? "/" : "", path ? path : "");

        free(path);
        path = longer;
        has_module |= outer->is_module;
        depth++;
    }
    return path;
}

bool range_fits(const struct labels *labels, uint32_t range, const char *globs)
{
    for (; range; range = labels->ranges[range - 1].parent)
        if (fits_globs(globs, labels->ranges[range - 1].name))
            return true;
    return false;
}

void labels_free(struct labels *labels)
{
    for (uint32_t i = 0; i < labels->source_count; i++) {
        free(labels->sources[i].file);
        free(labels->sources[i].function);
    }
    for (uint32_t i = 0; i < labels->range_count; i++)
        free(labels->ranges[i].name);
    free(labels->sources);
    free(labels->ranges);
    index_map_free(&labels->sources_by_id);
    index_map_free(&labels->ranges_by_id);
}
