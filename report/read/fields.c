#include "report/read/fields.h"

#include "report/records.h"

bool fields_require(struct fields *fields, bool holds, const char *name)
{
    if (!holds && !fields->bad)
        fields->bad = name;
    return holds;
}

uint64_t as_count(struct fields *fields, const cJSON *value, const char *name, uint64_t most)
{
    double number = cJSON_IsNumber(value) ? value->valuedouble : -1;
    bool whole = number >= 0 && number <= (double)most && number == (double)(uint64_t)number;

    return fields_require(fields, whole, name) ? (uint64_t)number : 0;
}

uint64_t as_hex(struct fields *fields, const cJSON *value, const char *name)
{
    /* Plus 1. A hash's digits are random, so a branch on their kind would be mispredicted. */
    static const uint8_t digit_values[256] = {['0'] = 1, 2,  3,          4,  5,  6,  7,  8,
                                              9,         10, ['a'] = 11, 12, 13, 14, 15, 16};
    const char *text = cJSON_IsString(value) ? value->valuestring : "";
    uint64_t number = 0;
    size_t digits = 0;

    for (; digit_values[(uint8_t)text[digits]]; digits++)
        number = number << 4 | (digit_values[(uint8_t)text[digits]] - 1U);
    return fields_require(fields, digits >= 1 && digits <= 16 && !text[digits], name) ? number : 0;
}

uint64_t field_count(struct fields *fields, const cJSON *object, const char *key, uint64_t most)
{
    return as_count(fields, member(object, key), key, most);
}

uint64_t field_count_or_zero(struct fields *fields, const cJSON *object, const char *key,
                             uint64_t most)
{
    const cJSON *value = member(object, key);

    return value ? as_count(fields, value, key, most) : 0;
}

const char *field_text(struct fields *fields, const cJSON *object, const char *key)
{
    const cJSON *value = member(object, key);

    return fields_require(fields, cJSON_IsString(value), key) ? value->valuestring : "";
}

int field_word(struct fields *fields, const cJSON *object, const char *key,
               const char *const *names, int count, bool required)
{
    const cJSON *value = member(object, key);
    int index = value || required ? name_index(names, count, cJSON_GetStringValue(value)) : 0;

    return fields_require(fields, index >= 0, key) ? index : 0;
}

unsigned field_counts(struct fields *fields, const cJSON *object, const char *key, uint32_t *counts,
                      unsigned capacity)
{
    const cJSON *array = member(object, key);
    const cJSON *item;
    unsigned length = 0;

    if (!array || !fields_require(fields, cJSON_IsArray(array), key))
        return 0;
    cJSON_ArrayForEach(item, array) if (fields_require(fields, length < capacity, key))
        counts[length++] = (uint32_t)as_count(fields, item, key, UINT32_MAX);
    return length;
}
