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

uint32_t utf8_code(const char *text, unsigned length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);

    for (unsigned i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3fU);
    return code;
}

bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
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
