#include "report/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local bool addition_failed;

cJSON *json_put(cJSON *parent, const char *key, cJSON *item)
{
    if (key ? cJSON_AddItemToObjectCS(parent, key, item) : cJSON_AddItemToArray(parent, item))
        return item;
    cJSON_Delete(item);
    addition_failed = true;
    return NULL;
}

cJSON *json_count(uint64_t count)
{
    char digits[24];

    /* cJSON would print it as a double, slowly and past 10^15 with an exponent. */
    snprintf(digits, sizeof digits, "%" PRIu64, count);
    return cJSON_CreateRaw(digits);
}

cJSON *json_hex(uint64_t value)
{
    char digits[24];

    snprintf(digits, sizeof digits, "%" PRIx64, value);
    return cJSON_CreateString(digits);
}

cJSON *json_counts(const uint32_t *counts, unsigned length)
{
    cJSON *array = cJSON_CreateArray();

    for (unsigned i = 0; i < length; i++)
        json_put(array, NULL, json_count(counts[i]));
    return array;
}

unsigned utf8_length(const char *text)
{
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> length);

    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    for (unsigned i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_code[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

cJSON *json_text(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    char *valid = malloc(strlen(text) * strlen(replacement) + 1);
    char *end = valid;

    if (!valid)
        return NULL;
    while (*text) {
        unsigned length = utf8_length(text);

        end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
        text += length ? length : 1;
    }
    *end = '\0';
    cJSON *item = cJSON_CreateString(valid);
    free(valid);
    return item;
}

char *json_print(cJSON *item)
{
    char *line = item && !addition_failed ? cJSON_PrintUnformatted(item) : NULL;

    addition_failed = false;
    cJSON_Delete(item);
    return line;
}
