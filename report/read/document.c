#include "report/read/document.h"

#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/compact_json.h"

#define WHITESPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct cursor {
    struct text_window *window;
    const char *at;
    const char *end;
    size_t line_end; /* in the file, of the last line that a record could be skipped in */
    struct compact_json *room;
};

static size_t offset_of(const struct cursor *cursor)
{
    return cursor->window->offset + (size_t)(cursor->at - cursor->window->text);
}

/* Keeps all from the cursor on. False if the file has ended. */
static bool read_more(struct cursor *cursor)
{
    struct text_window *window = cursor->window;

    if (window->ended)
        return false;
    text_window_advance(window, (size_t)(cursor->at - window->text));
    cursor->at = window->text;
    cursor->end = window->text + window->size;
    return true;
}

/* Moves past any space. */
static bool is_at_end(struct cursor *cursor)
{
    do
        while (*cursor->at == '\n' || *cursor->at == ' ' || *cursor->at == '\t' ||
               *cursor->at == '\r')
            cursor->at++;
    while (cursor->at == cursor->end && read_more(cursor));
    return cursor->at == cursor->end;
}

static bool take(struct cursor *cursor, char wanted)
{
    if (is_at_end(cursor) || *cursor->at != wanted)
        return false;
    cursor->at++;
    return true;
}

/* On failure the cursor stands at the fault. The NUL is included, as cJSON may look one past. A
 * number that the window cuts off would parse too, so some more must follow. */
static cJSON *take_value(struct cursor *cursor)
{
    for (;; read_more(cursor)) {
        const char *after = cursor->at;
        cJSON *value = cJSON_ParseWithLengthOpts(cursor->at, (size_t)(cursor->end - cursor->at) + 1,
                                                 &after, false);

        if (cursor->window->ended || (value && cursor->end - after >= (long)sizeof "e+")) {
            cursor->at = after;
            return value;
        }
        cJSON_Delete(value);
    }
}

/* Only a line's first record is asked about, so that one long line takes linear time. */
static bool skip_record(struct cursor *cursor, struct visitor visitor)
{
    const char *end;

    if (!visitor.skips || offset_of(cursor) < cursor->line_end)
        return false;
    do
        end = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at));
    while (!end && read_more(cursor));
    cursor->line_end = offset_of(cursor) + (size_t)((end ? end : cursor->end) - cursor->at);
    if (!end)
        return false;
    end -= end[-1] == ',';
    if (end == cursor->at || end[-1] != '}' ||
        !visitor.skips(cursor->at, (size_t)(end - cursor->at), visitor.closure))
        return false;
    cursor->at = end;
    return true;
}

static bool take_record(struct cursor *cursor, struct visitor visitor)
{
    if (is_at_end(cursor))
        return false;
    if (skip_record(cursor, visitor))
        return true;
    size_t offset = offset_of(cursor);
    const cJSON *compact = compact_json_parse(cursor->room, &cursor->at);
    cJSON *other = compact ? NULL : take_value(cursor);

    if (!compact && !other)
        return false;
    visitor.visit(compact ? compact : other, offset, visitor.closure);
    cJSON_Delete(other);
    return true;
}

static bool take_records(struct cursor *cursor, struct visitor visitor)
{
    if (!take(cursor, '['))
        return false;
    if (take(cursor, ']'))
        return true;
    do {
        if (!take_record(cursor, visitor))
            return false;
    } while (take(cursor, ','));
    return take(cursor, ']');
}

static bool take_member(struct cursor *cursor, struct document *document, struct visitor visitor)
{
    cJSON *key = take_value(cursor);
    bool taken = cJSON_IsString(key) && take(cursor, ':');

    if (taken && strcmp(key->valuestring, "records") == 0 && !document->has_records) {
        document->has_records = true;
        taken = take_records(cursor, visitor);
    } else if (taken) {
        cJSON *value = take_value(cursor);

        taken = cJSON_AddItemToObject(document->header, key->valuestring, value);
        if (!taken)
            cJSON_Delete(value);
    }
    cJSON_Delete(key);
    return taken;
}

static bool has_closing_quote(const char *at, const char *end)
{
    while (at < end && *at != '"')
        at += *at == '\\' ? 2 : 1;
    return at < end;
}

/* A cut inside a string or a word is reported at its start, so the file's last byte counts too. */
static bool looks_cut(struct cursor *cursor)
{
    while (read_more(cursor))
        continue;
    const char *end = cursor->end;

    while (end > cursor->at && strchr(WHITESPACE, end[-1]))
        end--;
    return cursor->at >= end || end[-1] != '}' || !has_closing_quote(cursor->at, end);
}

struct document document_read(struct text_window *window, struct visitor visitor)
{
    struct document document = {.header = cJSON_CreateObject()};
    struct cursor cursor = {window, window->text, window->text + window->size, 0,
                            must_alloc(1, sizeof *cursor.room)};

    if (strncmp(cursor.at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        cursor.at += strlen(BYTE_ORDER_MARK);
    bool sound = take(&cursor, '{');
    for (bool more = sound; more; more = sound && take(&cursor, ','))
        sound = take_member(&cursor, &document, visitor);

    if (!sound || !take(&cursor, '}'))
        document.status = looks_cut(&cursor) ? DOCUMENT_CUT : DOCUMENT_MALFORMED;
    else if (!is_at_end(&cursor))
        document.status = DOCUMENT_MALFORMED;
    document.stopped_at = offset_of(&cursor);
    free(cursor.room);
    return document;
}

struct document document_walk(const char *text, size_t size, struct visitor visitor)
{
    return document_read(&(struct text_window){.text = (char *)text, .size = size, .ended = true},
                         visitor);
}
