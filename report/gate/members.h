/* report/gate/members.h: short ways to read and build JSON that this program made itself. */
#pragma once

#include "report/json.h"
#include "report/read/alloc.h"
#include "report/read/fields.h"

#define foreach(item, parent)                                                                      \
    for (cJSON * (item) = first_child(parent); (item); (item) = (item)->next)

static inline cJSON *first_child(const cJSON *parent)
{
    return parent ? parent->child : NULL;
}

/* "" where there is no such text. */
static inline const char *text_at(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member(object, key));

    return text ? text : "";
}

/* 0 where there is no such number. */
static inline double number_at(const cJSON *object, const char *key)
{
    return cJSON_IsNumber(member(object, key)) ? member(object, key)->valuedouble : 0;
}

/* Unlike json_put, it copies the key, and replaces a member that has it. */
static inline cJSON *set_member(cJSON *object, const char *key, cJSON *item)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (!cJSON_AddItemToObject(object, key, item))
        out_of_memory();
    return item;
}

static inline cJSON *copy_of(const cJSON *item)
{
    cJSON *copy = item ? cJSON_Duplicate(item, true) : cJSON_CreateNull();

    if (!copy)
        out_of_memory();
    return copy;
}
