#include "shim/names/text_ids.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "shim/recorder.h"

enum { MOST_NAMES = 1 << 16 };

struct named {
    uint64_t number;
    const char *first;
    const char *second;
    uint32_t id;
};

static int compare_named(const void *left, const void *right)
{
    const struct named *a = left;
    const struct named *b = right;

    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    int order = strcmp(a->first, b->first);

    return order ? order : strcmp(a->second, b->second);
}

static void remember(struct text_ids *ids, struct named key)
{
    struct named *kept = malloc(sizeof *kept + strlen(key.first) + strlen(key.second) + 2);

    if (!kept)
        return;
    char *first = (char *)(kept + 1);
    char *second = stpcpy(first, key.first) + 1;

    stpcpy(second, key.second);
    *kept = (struct named){key.number, first, second, key.id};
    if (ids->count == MOST_NAMES) {
        tdestroy(ids->root, free);
        *ids = (struct text_ids){.last_id = ids->last_id};
    }
    if (tsearch(kept, &ids->root, compare_named))
        ids->count++; // NOLINT(clang-analyzer-unix.Malloc): the tree holds it.
    else
        free(kept);
}

uint32_t text_id(struct text_ids *ids, uint64_t number, const char *first, const char *second,
                 bool *is_new)
{
    struct named key = {number, first, second, 0};
    struct named **found = tfind(&key, &ids->root, compare_named);

    *is_new = !found;
    if (found)
        return (*found)->id;
    key.id = ++ids->last_id;
    remember(ids, key);
    return key.id;
}

uint32_t source_id(const char *file, uint32_t line, const char *function)
{
    static struct text_ids sources;
    bool is_new;
    uint32_t id = text_id(&sources, line, file, function, &is_new);

    if (!is_new)
        return id;
    cJSON *record = report_record("source");

    json_put(record, "id", json_count(id));
    if (*file)
        json_put(record, "file", json_text(file));
    if (line)
        json_put(record, "line", json_count(line));
    if (*function)
        json_put(record, "function", json_text(function));
    recorder_note_locked(record);
    return id;
}
