/* report/inspect/sheet.h: labelled rows that fit a terminal, for one run or for two side by side.
 * Each function takes over its texts. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct sheet {
    FILE *out;
    unsigned columns; /* 1 or 2 */
};

/* A NULL text leaves its column empty, and a row with none is left out. With `marked`, a star
 * shows that the two differ. */
void sheet_row(struct sheet sheet, const char *label, char *const texts[2], bool marked);

/* Across all columns. The variables for a second run get lines of their own, for pasting. */
void sheet_wide_row(struct sheet sheet, const char *label, char *text);
