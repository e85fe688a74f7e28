#include "report/render/layout.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

enum { MOST_LINES = 6 };

static _Thread_local struct items *diversion;

void layout_divert(struct items *items)
{
    diversion = items;
}

static void divert(const char *label, struct item item)
{
    item.label = must_format("%s", label);
    *APPEND(diversion->items, diversion->count) = item;
}

int fitting_length(const char *text, int room)
{
    if (strnlen(text, (size_t)room + 1) <= (size_t)room)
        return (int)strlen(text);
    for (int length = room; length > 0; length--)
        if (text[length] == ' ' && !isdigit((unsigned char)text[length + 1]))
            return length;
    for (int length = room; length > room / 2; length--)
        if (text[length] == ' ')
            return length;
    while ((text[room] & 0xc0) == 0x80)
        room--;
    return room;
}

/* Takes over `text`, and prints it from `column` on, with its later lines indented as far. */
static void print_wrapped(FILE *out, int column, int most_lines, char *text)
{
    static const char ellipsis[] = "...";
    char *shown = printable(text);
    const char *rest = shown;
    int line = 1;

    do {
        int length = fitting_length(rest, LINE_WIDTH - column);
        bool clipped = line == most_lines && rest[length];

        if (clipped)
            length = fitting_length(rest, LINE_WIDTH - column - (int)strlen(ellipsis));
        fprintf(out, "%*s%.*s%s\n", line > 1 ? column : 0, "", length, rest,
                clipped ? ellipsis : "");
        rest += length + (rest[length] == ' ');
    } while (*rest && line++ < most_lines);
    free(shown);
    free(text);
}

void print_item(FILE *out, const char *label, char *text)
{
    if (diversion) {
        divert(label, (struct item){.text = text});
        return;
    }
    fprintf(out, "  %-*s", LABEL_WIDTH - 2, label);
    print_wrapped(out, LABEL_WIDTH, MOST_LINES, text);
}

void print_brief_item(FILE *out, const char *label, char *text)
{
    if (diversion) {
        divert(label, (struct item){.text = text});
        return;
    }
    fprintf(out, "  %-*s", LABEL_WIDTH - 2, label);
    print_wrapped(out, LABEL_WIDTH, 1, text);
}

void print_variables(FILE *out, const char *label, const char *variables)
{
    if (diversion) {
        divert(label, (struct item){.text = must_format("%s", variables), .is_variables = true});
        return;
    }
    char *shown = printable(variables);
    size_t column = LABEL_WIDTH;
    bool quoted = false;
    const char *word = shown;

    fprintf(out, "  %-*s", LABEL_WIDTH - 2, label);
    for (const char *at = shown; *word; at++) {
        if (*at == '\\' && !quoted && at[1]) {
            at++;
            continue;
        }
        quoted ^= *at == '\'';
        if (*at && (*at != ' ' || quoted))
            continue;
        size_t length = (size_t)(at - word);

        if (word > shown && column + length + strlen("  \\") > LINE_WIDTH)
            column = (size_t)fprintf(out, " \\\n%*s", LABEL_WIDTH, "") - strlen(" \\\n");
        else if (word > shown)
            column += (size_t)fprintf(out, " ");
        column += fwrite(word, 1, length, out);
        word = at + (*at == ' ');
    }
    fputc('\n', out);
    free(shown);
}

void print_headline(FILE *out, const char *heading, char *text)
{
    if (diversion) {
        divert(heading, (struct item){.text = text, .is_headline = true});
        return;
    }
    fprintf(out, "%s: ", heading);
    print_wrapped(out, (int)(strlen(heading) + strlen(": ")), MOST_LINES, text);
}

struct piece brief_name(const char *name)
{
    char *brief = short_name(name);
    struct piece piece;

    snprintf(piece.text, sizeof piece.text, "%s", brief);
    free(brief);
    return piece;
}
