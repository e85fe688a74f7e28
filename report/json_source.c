#include "report/json_source.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHITESPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_SIZE = 1 << 20 };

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
static unsigned line_at(const struct json_source *source, const char *at)
{
    unsigned line = 1;

    for (const char *c = source->text; c < at; c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return line;
}

__attribute__((format(printf, 3, 4))) static bool refuse_at(struct json_source *source,
                                                            const char *at, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain(source, at ? line_at(source, at) : 0, format, arguments);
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

bool json_source_parse(const char *text, size_t size, struct json_source *source)
{
    const char *end = NULL;

    *source = (struct json_source){0};
    if (size >= 2 &&
        (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2) || !text[0] != !text[1]))
        return refuse_at(source, NULL, "it is UTF-16; save it as UTF-8");
    if (memchr(text, '\0', size))
        return refuse_at(source, NULL, "it is not text");
    source->text = strndup(text, size);
    if (!source->text)
        return refuse_at(source, NULL, "%s", strerror(ENOMEM));
    if (strncmp(source->text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        memset(source->text, ' ', strlen(BYTE_ORDER_MARK));
    if (!blank_comments(source))
        return false;
    if (!source->text[strspn(source->text, WHITESPACE)])
        return refuse_at(source, NULL, "it is empty");
    source->root = cJSON_ParseWithOpts(source->text, &end, true);
    return source->root || refuse_syntax(source, end);
}

bool json_source_read(const char *path, struct json_source *source)
{
    char *text = malloc(MAX_SIZE + 1);
    FILE *file = text ? fopen(path, "re") : NULL;
    size_t size = file ? fread(text, 1, MAX_SIZE + 1, file) : 0;

    *source = (struct json_source){0};
    if (!file || ferror(file))
        refuse_at(source, NULL, "cannot read it: %s", strerror(errno));
    else if (size > MAX_SIZE)
        refuse_at(source, NULL, "it is longer than 1 MiB");
    else
        json_source_parse(text, size, source);
    if (file)
        fclose(file);
    free(text);
    return source->root != NULL;
}

void json_source_free(struct json_source *source)
{
    cJSON_Delete(source->root);
    free(source->text);
    source->root = NULL;
    source->text = NULL;
}

static const char *skip_token(const char *at)
{
    if (*at == '"')
        at += string_length(at) + 1;
    else if (*at == '{' || *at == '[')
        at++;
    else
        at += strcspn(at, WHITESPACE ",]}");
    return at + strspn(at, WHITESPACE ",:]}");
}

/* cJSON keeps no positions, but its items are in the order of the text. */
static bool walk_to(const cJSON *wanted, const cJSON *item, const char **at)
{
    for (; item; item = item->next) {
        if (item == wanted)
            return true;
        *at = skip_token(item->string ? skip_token(*at) : *at);
        if (walk_to(wanted, item->child, at))
            return true;
    }
    return false;
}

unsigned json_source_line(const struct json_source *source, const cJSON *item)
{
    const char *at = source->text + strspn(source->text, WHITESPACE);

    return walk_to(item, source->root, &at) ? line_at(source, at) : 0;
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
