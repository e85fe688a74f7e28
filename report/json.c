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

/* cJSON escapes only what JSON requires. Gives the length, and writes unless `out` is NULL. */
static size_t escape_controls(const char *line, char *out)
{
    enum { ESCAPE_LENGTH = 6, REPLACEMENT = 0xfffd };
    size_t size = 0;

    while (*line) {
        unsigned length = utf8_length(line);
        uint32_t code = length ? utf8_code(line, length) : REPLACEMENT;
        bool escaped = !length || is_control(code);

        if (out && escaped)
            snprintf(out + size, ESCAPE_LENGTH + 1, "\\u%04x", (uint16_t)code);
        else if (out)
            memcpy(out + size, line, length);
        size += escaped ? ESCAPE_LENGTH : length;
        line += length ? length : 1;
    }
    return size;
}

char *json_print(cJSON *item)
{
    char *line = item && !addition_failed ? cJSON_PrintUnformatted(item) : NULL;

    addition_failed = false;
    cJSON_Delete(item);
    size_t size = line ? escape_controls(line, NULL) : 0;

    if (!line || size == strlen(line))
        return line;
    char *escaped = calloc(size + 1, 1);

    if (escaped)
        escape_controls(line, escaped);
    free(line);
    return escaped;
}
