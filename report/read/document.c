#include "report/read/document.h"

#include <string.h>

#define WHITESPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct cursor {
    const char *start;
    const char *at;
    const char *end;
};

/* Moves past any space. */
static bool is_at_end(struct cursor *cursor)
{
    cursor->at += strspn(cursor->at, WHITESPACE);
    return cursor->at == cursor->end;
}

static bool take(struct cursor *cursor, char wanted)
{
    if (is_at_end(cursor) || *cursor->at != wanted)
        return false;
    cursor->at++;
    return true;
}

/* On failure the cursor stands at the fault. The NUL is included, as cJSON may look one past. */
static cJSON *take_value(struct cursor *cursor)
{
    return cJSON_ParseWithLengthOpts(cursor->at, (size_t)(cursor->end - cursor->at) + 1,
                                     &cursor->at, false);
}

static bool skip_record(struct cursor *cursor, struct visitor visitor)
{
    if (!visitor.skips || is_at_end(cursor))
        return false;
    const char *end = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at));

    if (!end)
        return false;
    end -= end[-1] == ',';
    if (end == cursor->at || end[-1] != '}' ||
        !visitor.skips(cursor->at, (size_t)(end - cursor->at), visitor.closure))
        return false;
    cursor->at = end;
    return true;
}

static bool take_records(struct cursor *cursor, struct visitor visitor)
{
    if (!take(cursor, '['))
        return false;
    if (take(cursor, ']'))
        return true;
    do {
        if (skip_record(cursor, visitor))
            continue;
        size_t offset = (size_t)(cursor->at - cursor->start) + strspn(cursor->at, WHITESPACE);
        cJSON *record = take_value(cursor);

        if (!record)
            return false;
        visitor.visit(record, offset, visitor.closure);
        cJSON_Delete(record);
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
static bool looks_cut(const struct cursor *cursor)
{
    const char *end = cursor->end;

    while (end > cursor->start && strchr(WHITESPACE, end[-1]))
        end--;
    return cursor->at >= end || end[-1] != '}' || !has_closing_quote(cursor->at, end);
}

struct document document_walk(const char *text, size_t size, struct visitor visitor)
{
    struct document document = {.header = cJSON_CreateObject()};
    struct cursor cursor = {text, text, text + size};

    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        cursor.at += strlen(BYTE_ORDER_MARK);
    bool sound = take(&cursor, '{');
    for (bool more = sound; more; more = sound && take(&cursor, ','))
        sound = take_member(&cursor, &document, visitor);

    if (!sound || !take(&cursor, '}'))
        document.status = looks_cut(&cursor) ? DOCUMENT_CUT : DOCUMENT_MALFORMED;
    else if (!is_at_end(&cursor))
        document.status = DOCUMENT_MALFORMED;
    document.stopped_at = (size_t)(cursor.at - text);
    return document;
}
