#include "report/json_source.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/input_limits.h"
#include "report/text_form.h"
#include "report/unpacker.h"

enum { MAX_SIZE = MAX_SOURCE_MIB << 20 };

struct json_place {
    const cJSON *item;
    unsigned line;
};

static bool complain(struct json_source *source, unsigned line, const char *format,
                     va_list arguments)
{
    if (!source->problem[0]) {
        vsnprintf(source->problem, sizeof source->problem, format, arguments);
        source->problem_line = line;
    }
    return false;
}

/* A lone CR ends a line too. */
static unsigned line_ends_in(const char *from, const char *to)
{
    unsigned count = 0;

    for (const char *c = from; c < to; c++)
        count += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return count;
}

__attribute__((format(printf, 3, 4))) static bool refuse_at(struct json_source *source,
                                                            const char *at, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(source, at ? 1 + line_ends_in(source->text, at) : 0, format, arguments);
    va_end(arguments);
    return false;
}

bool json_source_refuse(struct json_source *source, const cJSON *item, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(source, json_source_line(source, item), format, arguments);
    va_end(arguments);
    return false;
}

/* From an opening quote to the closing one, or else to the end of the line. */
static size_t string_length(const char *quote)
{
    size_t length = 1;

    while (quote[length] && !strchr("\"\r\n", quote[length]))
        length += quote[length] == '\\' && quote[length + 1] ? 2 : 1;
    return length;
}

static bool blank_comments(struct json_source *source)
{
    for (char *at = source->text; *at;) {
        char *end = NULL;

        if (*at == '"') {
            end = at + string_length(at);
            if (*end != '"')
                return refuse_at(source, at, "a string is not closed");
            at = end + 1;
            continue;
        }
        if (*at == '#' || strncmp(at, "//", 2) == 0) {
            end = at + strcspn(at, "\r\n");
        } else if (strncmp(at, "/*", 2) == 0) {
            end = strstr(at + 2, "*/");
            if (!end)
                return refuse_at(source, at, "a comment is not closed");
            end += 2;
        }
        for (at += !end; end && at < end; at++)
            if (*at != '\n' && *at != '\r')
                *at = ' ';
    }
    return true;
}

static bool refuse_syntax(struct json_source *source, const char *at)
{
    const char *before = at;

    /* cJSON points one past a character that should have opened a key. */
    if (at > source->text && strchr("}]'", at[-1]) && *at != '"' && *at != '{' && *at != '[')
        before = --at;
    while (at > source->text && isalnum((unsigned char)at[-1]))
        before = --at;
    while (before > source->text && strchr(WHITESPACE, before[-1]))
        before--;
    if (!at[strspn(at, WHITESPACE)])
        return refuse_at(source, before, "syntax error: the file ends too early");
    if (before > source->text && before[-1] == ',' && (*at == '}' || *at == ']'))
        return refuse_at(source, before, "syntax error: a comma before the closing '%c'", *at);
    int shown = (int)strcspn(at, "\r\n");

    return refuse_at(source, at, "syntax error near '%.*s'", shown < 30 ? shown : 30, at);
}

/* cJSON takes every control character for a space. */
static bool separates(char c)
{
    return c && ((unsigned char)c <= ' ' || strchr(",:]}", c));
}

struct walk {
    struct json_source *source;
    const char *at;
    unsigned line;
};

static void move_on(struct walk *walk, const char *at)
{
    while (separates(*at))
        at++;
    walk->line += line_ends_in(walk->at, at);
    walk->at = at;
}

static void skip_token(struct walk *walk)
{
    const char *at = walk->at;

    if (*at == '"')
        at += string_length(at) + 1;
    else if (*at == '{' || *at == '[')
        at++;
    else
        while (*at && !separates(*at))
            at++;
    move_on(walk, at);
}

/* cJSON keeps no positions, but its items are in the order of the text. */
static bool note_places(struct walk *walk, const cJSON *item)
{
    struct json_source *source = walk->source;

    for (unsigned count = 1; item; item = item->next, count++) {
        if (count > MAX_SOURCE_ITEMS)
            return refuse_at(source, walk->at, "a list or object has more than %d items",
                             MAX_SOURCE_ITEMS);
        source->places[source->place_count++] = (struct json_place){item, walk->line};
        if (item->string)
            skip_token(walk);
        skip_token(walk);
        if (!note_places(walk, item->child))
            return false;
    }
    return true;
}

static size_t count_items(const cJSON *item)
{
    size_t count = 0;

    for (; item; item = item->next)
        count += 1 + count_items(item->child);
    return count;
}

static int by_item(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct json_place *)left)->item;
    uintptr_t b = (uintptr_t)((const struct json_place *)right)->item;

    return (a > b) - (a < b);
}

static bool index_places(struct json_source *source)
{
    struct walk walk = {source, source->text, 1};

    source->places = calloc(count_items(source->root), sizeof *source->places);
    if (!source->places)
        return refuse_at(source, NULL, "%s", strerror(ENOMEM));
    move_on(&walk, source->text);
    if (!note_places(&walk, source->root))
        return false;
    qsort(source->places, source->place_count, sizeof *source->places, by_item);
    return true;
}

bool json_source_parse(const char *text, size_t size, struct json_source *source)
{
    const char *refusal = text_refuse_form(text, size);

    *source = (struct json_source){0};
    if (refusal)
        return refuse_at(source, NULL, "it %s", refusal);
    if (memchr(text, '\0', size))
        return refuse_at(source, NULL, "it is not text");
    if (size > MAX_SIZE)
        return refuse_at(source, NULL, "it is longer than %d MiB", MAX_SOURCE_MIB);
    source->text = strndup(text, size);
    if (!source->text)
        return refuse_at(source, NULL, "%s", strerror(ENOMEM));
    if (strncmp(source->text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        memset(source->text, ' ', strlen(BYTE_ORDER_MARK));
    if (!blank_comments(source))
        return false;
    if (!source->text[strspn(source->text, WHITESPACE)])
        return refuse_at(source, NULL, "it is empty");
    const char *fault = text_outline_of(source->text, source->text + size).too_deep;

    if (fault)
        return refuse_at(source, fault, "it nests more than %d deep", MAX_JSON_DEPTH);
    source->root = cJSON_ParseWithOpts(source->text, &fault, true);
    if (!source->root)
        return refuse_syntax(source, fault);
    if (!index_places(source))
        json_source_free(source);
    return source->root != NULL;
}

/* Stops once it is too long. NULL when out of memory. */
static char *read_text(struct unpacker *file, size_t *size)
{
    char *text = NULL;

    *size = 0;
    for (size_t room = 1 << 14;; room *= 2) {
        char *grown = realloc(text, room);

        if (!grown) {
            free(text);
            return NULL;
        }
        text = grown;
        *size += unpacker_read(file, text + *size, room - *size);
        if (*size < room || *size > MAX_SIZE)
            return text;
    }
}

bool json_source_take(int fd, struct json_source *source)
{
    struct unpacker *file = unpacker_open(fd);
    size_t size = 0;
    char *text = file ? read_text(file, &size) : NULL;

    *source = (struct json_source){0};
    if (!text || unpacker_state(file)->fault)
        refuse_at(source, NULL, "cannot read it: %s",
                  text ? unpacker_state(file)->reason : strerror(errno));
    else
        json_source_parse(text, size, source);
    unpacker_close(file);
    free(text);
    return source->root != NULL;
}

bool json_source_read(const char *path, struct json_source *source)
{
    return json_source_take(open(path, O_RDONLY | O_CLOEXEC), source);
}

void json_source_free(struct json_source *source)
{
    cJSON_Delete(source->root);
    free(source->text);
    free(source->places);
    source->root = NULL;
    source->text = NULL;
    source->places = NULL;
    source->place_count = 0;
}

unsigned json_source_line(const struct json_source *source, const cJSON *item)
{
    const struct json_place *place =
        source->places ? bsearch(&(struct json_place){.item = item}, source->places,
                                 source->place_count, sizeof *place, by_item)
                       : NULL;

    return place ? place->line : 0;
}

static bool is_listed(const char *word, const char *list)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strlen(word) == length && memcmp(word, list, length) == 0)
            return true;
    }
    return false;
}

bool json_source_check_keys(struct json_source *source, const cJSON *item, const char *what,
                            const char *keys)
{
    const cJSON *member;

    if (!cJSON_IsObject(item))
        return json_source_refuse(source, item, "%s must be an object, with the keys: %s", what,
                                  keys);
    cJSON_ArrayForEach(member, item)
    {
        if (!is_listed(member->string, keys))
            return json_source_refuse(source, member, "unknown key \"%.80s\"; %s takes: %s",
                                      member->string, what, keys);
        if (cJSON_GetObjectItemCaseSensitive(item, member->string) != member)
            return json_source_refuse(source, member, "\"%s\" is given twice", member->string);
    }
    return true;
}
