#include "report/read/compact_json.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { DEEPEST = 8, EXACT_DIGITS = 15 };

struct parser {
    cJSON *node; /* the next that is free */
    const cJSON *nodes_end;
    char *string;
    const char *strings_end;
};

/* Each of these gives the place after what it parsed, or NULL. */
static const char *parse_container(struct parser *parser, const char *at, cJSON *node, int depth);

static inline const char *parse_string(struct parser *parser, const char *at, char **string)
{
    char *out = *string = parser->string;
    const char *end = parser->strings_end;

    for (char next; (next = *++at) != '"'; *out++ = next)
        if (!next || next == '\\' || out >= end)
            return NULL;
    if (out >= end)
        return NULL;
    *out = '\0';
    parser->string = out + 1;
    return at + 1;
}

/* A fraction or an exponent stops it, and is then refused by the container. */
static inline const char *parse_integer(const char *at, cJSON *node)
{
    bool negative = *at == '-';
    const char *first = at += negative;
    uint64_t number = 0;

    for (; *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    if (at == first || at - first > EXACT_DIGITS)
        return NULL;
    node->type = cJSON_Number;
    node->valuedouble = negative ? -(double)(int64_t)number : (double)(int64_t)number;
    return at;
}

static inline const char *parse_word(const char *at, const char *word, int type, cJSON *node)
{
    node->type = type;
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

static inline const char *parse_value(struct parser *parser, const char *at, cJSON *node, int depth)
{
    switch (*at) {
    case '"':
        node->type = cJSON_String;
        return parse_string(parser, at, &node->valuestring);
    case '{':
    case '[':
        return depth < DEEPEST ? parse_container(parser, at, node, depth + 1) : NULL;
    case 't':
        return parse_word(at, "true", cJSON_True, node);
    case 'n':
        return parse_word(at, "null", cJSON_NULL, node);
    default:
        return parse_integer(at, node);
    }
}

static const char *parse_container(struct parser *parser, const char *at, cJSON *node, int depth)
{
    bool is_object = *at == '{';
    char closing = is_object ? '}' : ']';
    cJSON **link = &node->child;

    node->type = is_object ? cJSON_Object : cJSON_Array;
    if (at[1] == closing)
        return at + 2;
    do {
        if (parser->node == parser->nodes_end)
            return NULL;
        cJSON *item = *link = parser->node++;

        *item = (cJSON){0};
        link = &item->next;
        at++;
        if (is_object &&
            (*at != '"' || !(at = parse_string(parser, at, &item->string)) || *at++ != ':'))
            return NULL;
        at = parse_value(parser, at, item, depth);
    } while (at && *at == ',');
    return at && *at == closing ? at + 1 : NULL;
}

const cJSON *compact_json_parse(struct compact_json *room, const char **at)
{
    struct parser parser = {room->nodes + 1, room->nodes + sizeof room->nodes / sizeof *room->nodes,
                            room->strings, room->strings + sizeof room->strings};

    room->nodes[0] = (cJSON){0};
    const char *after = **at == '{' ? parse_container(&parser, *at, room->nodes, 0) : NULL;

    if (!after)
        return NULL;
    *at = after;
    return room->nodes;
}
