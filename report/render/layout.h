/* report/render/layout.h: labelled lines that fit a terminal. Each function takes over its text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { PIECE_SIZE = 160, LABEL_WIDTH = 14, LINE_WIDTH = 100 };

/* A short phrase that can be passed around by value. */
struct piece {
    char text[PIECE_SIZE];
};

/* How much of `text` goes on a line of `room` bytes. A number stays with the word before it. */
int fitting_length(const char *text, int room);

void print_headline(FILE *out, const char *heading, char *text);
void print_item(FILE *out, const char *label, char *text);

/* The same on one line, which is clipped. */
void print_brief_item(FILE *out, const char *label, char *text);

/* Borrows the variables, and breaks them into lines as a shell would have it. */
void print_variables(FILE *out, const char *label, const char *variables);

struct item {
    char *label; /* a headline's heading; empty if it goes on from the item before */
    char *text;
    bool is_headline;
    bool is_variables;
};

struct items {
    struct item *items;
    uint32_t count;
};

/* Until it is called with NULL, the functions above print nothing. They append to `items`, whole
 * and not yet printable, for a page that lays them out itself. */
void layout_divert(struct items *items);

/* A kernel's short name. */
struct piece brief_name(const char *name);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
