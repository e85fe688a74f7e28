#include "report/inspect/table.h"

#include <stdlib.h>

#include "report/inspect/describe.h"
#include "report/read/alloc.h"
#include "report/read/names.h"

/* One long cell does not widen its column for all. */
enum { GAP = 2, WIDEST_COLUMN = 60 };

size_t text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void table_add(struct table *table, char *text)
{
    *APPEND(table->cells, table->cell_count) = text ? printable(text) : NULL;
    free(text);
}

static void print_row(FILE *out, const char *const *cells, const size_t *widths, unsigned columns)
{
    size_t owed = 0;

    for (unsigned column = 0; column < columns; column++) {
        const char *text = cells[column] ? cells[column] : "-";

        if (!widths[column])
            continue;
        fprintf(out, "%*s%s", (int)owed, "", text);
        owed = GAP + widths[column] - smaller(widths[column], text_width(text));
    }
    fputc('\n', out);
}

void table_print(struct table *table, FILE *out)
{
    size_t *widths = must_alloc(table->columns, sizeof *widths);

    for (size_t i = 0; i < table->cell_count; i++) {
        size_t column = i % table->columns;

        if (table->cells[i])
            widths[column] = larger(larger(widths[column], strlen(table->titles[column])),
                                    smaller(text_width(table->cells[i]), WIDEST_COLUMN));
    }
    if (table->cell_count)
        print_row(out, table->titles, widths, table->columns);
    else
        fputs("none\n", out);
    for (size_t i = 0; i < table->cell_count; i += table->columns)
        print_row(out, (const char *const *)table->cells + i, widths, table->columns);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i]);
    free(table->cells);
    free(widths);
}

struct json_list json_list_begin(FILE *out, const char *key)
{
    fprintf(out, "{\"schema\":%d,\"%s\":[", INSPECTION_SCHEMA, key);
    return (struct json_list){out, false};
}

void json_list_add(struct json_list *list, cJSON *item)
{
    char *line = json_line(item);

    fprintf(list->out, "%s\n%s", list->has_items ? "," : "", line);
    list->has_items = true;
    free(line);
}

void json_list_end(struct json_list *list)
{
    fputs("\n]}\n", list->out);
}
