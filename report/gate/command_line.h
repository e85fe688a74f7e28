/* report/gate/command_line.h: options as rows of a table, and how a command ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { EXIT_MATCH = 0, EXIT_DIVERGED = 1, EXIT_TROUBLE = 2, GO_ON = -1 };

/* Stores `value` in `field`. On failure gives a sentence for the caller to free. */
typedef char *option_taker(void *field, const char *option, const char *value);

struct option_row {
    const char *name;  /* with its dashes; NULL ends a table */
    const char *needs; /* the kind of its value, as in "number"; NULL if it takes none */
    option_taker *take;
    size_t offset; /* of the field in the group's target */
    char letter;
};

struct option_group {
    const struct option_row *rows;
    void *target;
};

struct command_line {
    const char *name; /* "phasediff run" */
    const char *help;
    struct option_group groups[3];
    /* Is given each word that is no option, and the first group's target. Where it is NULL, the
     * first such word ends the options, and `rest` points to it. */
    char *(*take_operand)(void *target, const char *word);
    char **rest;
};

/* GO_ON, or the exit status once it has printed the help, the version or a complaint. */
int command_line_read(struct command_line *line, int argc, char **argv);

option_taker take_flag;   /* bool */
option_taker take_text;   /* const char *, not empty */
option_taker take_number; /* double, from 0 */

/* Prints `problem`, frees it, and gives EXIT_TROUBLE. */
int fail(char *problem);
