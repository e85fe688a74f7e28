/* report/read/fields.h: reads checked values out of a record. The first fault is kept, and each
 * function then gives a harmless value, so a caller tests once, after the last field. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* JSON's numbers are exact up to here. */
#define MAX_COUNT (UINT64_C(1) << 53)

struct fields {
    const char *bad; /* the name of the first field that was missing or wrong, or NULL */
};

/* As cJSON_GetObjectItemCaseSensitive. Most keys that are asked for are absent, and most of those
 * can be told by their first letter. */
static inline const cJSON *member(const cJSON *object, const char *key)
{
    for (const cJSON *item = object ? object->child : NULL; item && item->string; item = item->next)
        if (item->string[0] == key[0] && strcmp(item->string, key) == 0)
            return item;
    return NULL;
}

bool fields_require(struct fields *fields, bool holds, const char *name);

/* These take the value itself, and its name for the complaint. */
uint64_t as_count(struct fields *fields, const cJSON *value, const char *name, uint64_t most);
uint64_t as_hex(struct fields *fields, const cJSON *value, const char *name);

uint64_t field_count(struct fields *fields, const cJSON *object, const char *key, uint64_t most);
uint64_t field_count_or_zero(struct fields *fields, const cJSON *object, const char *key,
                             uint64_t most);
const char *field_text(struct fields *fields, const cJSON *object, const char *key);

/* The index of its word among `names`; 0 if it is absent and not `required`. */
int field_word(struct fields *fields, const cJSON *object, const char *key,
               const char *const *names, int count, bool required);

/* Reads up to `capacity` numbers, and returns how many; 0 if the field is absent. */
unsigned field_counts(struct fields *fields, const cJSON *object, const char *key, uint32_t *counts,
                      unsigned capacity);

static inline bool field_flag(const cJSON *object, const char *key)
{
    const cJSON *value = member(object, key);

    return value && cJSON_IsTrue(value);
}
