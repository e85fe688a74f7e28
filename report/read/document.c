#include "report/read/document.h"

#include <stdlib.h>
#include <string.h>

#include "report/input_limits.h"
#include "report/read/alloc.h"
#include "report/read/compact_json.h"
#include "report/text_form.h"

enum { LONGEST = MAX_RECORD_MIB << 20 };

struct cursor {
    struct text_window *window;
    const char *at;
    const char *end;
    size_t line_end; /* in the file, of the last line that a record could be skipped in */
    struct compact_json *room;
    size_t header_bytes;
    enum document_status excess; /* DOCUMENT_WHOLE until a limit is passed */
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

/* Reads on until the window holds the next value, and some more: a number that the window cuts off
 * would parse too. That takes far less memory than parsing. */
static void gather_value(struct cursor *cursor, size_t most)
{
    enum { LONGEST_NUMBER = 64 };

    for (is_at_end(cursor);; read_more(cursor)) {
        size_t held = (size_t)(cursor->end - cursor->at);
        struct text_outline outline =
            text_outline_of(cursor->at, cursor->at + (held < most ? held : most));

        if (outline.too_deep || (outline.is_open && held > most))
            cursor->excess = outline.too_deep ? DOCUMENT_TOO_DEEP : DOCUMENT_TOO_LONG;
        if (cursor->excess || cursor->window->ended || (!outline.is_open && held > LONGEST_NUMBER))
            return;
    }
}

/* On failure the cursor stands at the fault. The NUL is included, as cJSON may look one past. */
static cJSON *take_value(struct cursor *cursor, size_t most)
{
    gather_value(cursor, most);
    return cursor->excess
               ? NULL
               : cJSON_ParseWithLengthOpts(cursor->at, (size_t)(cursor->end - cursor->at) + 1,
                                           &cursor->at, false);
}

static cJSON *take_part_of_header(struct cursor *cursor)
{
    is_at_end(cursor);
    size_t start = offset_of(cursor);
    cJSON *value = NULL;

    if (cursor->header_bytes < LONGEST)
        value = take_value(cursor, LONGEST - cursor->header_bytes);
    else
        cursor->excess = DOCUMENT_TOO_LONG;
    cursor->header_bytes += offset_of(cursor) - start;
    return value;
}

/* Only a line's first record is asked about, so that one long line takes linear time. */
static bool skip_record(struct cursor *cursor, struct visitor visitor)
{
    const char *end;

    if (!visitor.skips || offset_of(cursor) < cursor->line_end)
        return false;
    do
        end = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at));
    while (!end && cursor->end - cursor->at < LONGEST && read_more(cursor));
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
    cJSON *other = compact ? NULL : take_value(cursor, LONGEST);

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
    cJSON *key = take_part_of_header(cursor);
    bool taken = cJSON_IsString(key) && take(cursor, ':');

    if (taken && strcmp(key->valuestring, "records") == 0 && !document->has_records) {
        document->has_records = true;
        taken = take_records(cursor, visitor);
    } else if (taken) {
        cJSON *value = take_part_of_header(cursor);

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
    bool has_quote = false;
    char last = '\0';

    do {
        const char *end = cursor->end;

        while (end > cursor->at && strchr(WHITESPACE, end[-1]))
            end--;
        if (end > cursor->at)
            last = end[-1];
        has_quote = has_quote || has_closing_quote(cursor->at, end);
        cursor->at = cursor->end;
    } while (read_more(cursor));
    return last != '}' || !has_quote;
}

struct document document_read(struct text_window *window, struct visitor visitor)
{
    struct document document = {.header = cJSON_CreateObject()};
    struct cursor cursor = {.window = window,
                            .at = window->text,
                            .end = window->text + window->size,
                            .room = must_alloc(1, sizeof *cursor.room)};

    if (strncmp(cursor.at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        cursor.at += strlen(BYTE_ORDER_MARK);
    bool sound = take(&cursor, '{');
    for (bool more = sound; more; more = sound && take(&cursor, ','))
        sound = take_member(&cursor, &document, visitor);

    sound = sound && take(&cursor, '}');
    if (sound && !is_at_end(&cursor))
        document.status = DOCUMENT_MALFORMED;
    document.stopped_at = offset_of(&cursor);
    if (cursor.excess)
        document.status = cursor.excess;
    else if (!sound)
        document.status = looks_cut(&cursor) ? DOCUMENT_CUT : DOCUMENT_MALFORMED;
    free(cursor.room);
    return document;
}
