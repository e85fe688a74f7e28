#include "report/inspect/sheet.h"

#include <stdlib.h>
#include <string.h>

#include "report/inspect/table.h"
#include "report/judge/retake.h"
#include "report/read/alloc.h"
#include "report/read/names.h"
#include "report/render/layout.h"

enum { INDENT = 2, GAP = 2, MOST_LINES = 12 };

static void print_lines(FILE *out, const char *label, char mark, const char **rest,
                        unsigned columns)
{
    int room = (LINE_WIDTH - LABEL_WIDTH + GAP) / (int)columns - GAP;

    for (int line = 0; line < MOST_LINES && (*rest[0] || *rest[columns - 1]); line++) {
        int owed = LABEL_WIDTH;

        if (line == 0)
            owed -= fprintf(out, "%-*c%s ", INDENT, mark, label);
        for (unsigned column = 0; column < columns; column++) {
            int length = fitting_length(rest[column], room);
            bool clipped = line + 1 == MOST_LINES && rest[column][length];
            char *part = clipped ? must_format("...") : must_format("%.*s", length, rest[column]);

            if (*part) {
                fprintf(out, "%*s%s", owed > 0 ? owed : 0, "", part);
                owed = 0;
            }
            owed += room + GAP - (int)text_width(part);
            rest[column] += length + (rest[column][length] == ' ');
            free(part);
        }
        fputc('\n', out);
    }
}

void sheet_row(struct sheet sheet, const char *label, char *const texts[2], bool marked)
{
    char *shown[2] = {printable(texts[0] ? texts[0] : ""), printable(texts[1] ? texts[1] : "")};
    bool differ = marked && sheet.columns == 2 && strcmp(shown[0], shown[1]) != 0;

    print_lines(sheet.out, label, differ ? '*' : ' ', (const char *[]){shown[0], shown[1]},
                sheet.columns);
    for (unsigned column = 0; column < 2; column++) {
        free(shown[column]);
        free(texts[column]);
    }
}

void sheet_wide_row(struct sheet sheet, const char *label, char *text)
{
    char *variables = text ? strstr(text, " " RETAKE_START) : NULL;
    char *line = variables ? must_format("%s", variables + 1) : NULL;

    if (variables)
        *variables = '\0';
    sheet_row((struct sheet){sheet.out, 1}, label, (char *[]){text, NULL}, false);
    if (line)
        print_variables(sheet.out, "", line);
    free(line);
}
