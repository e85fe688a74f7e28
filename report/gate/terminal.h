/* report/gate/terminal.h: progress and colour, which only a terminal gets. */
#pragma once

#include <stdio.h>

/* Prints the first `length` bytes of `text`, in the colour of an exit status unless NO_COLOR is
 * set. */
void print_coloured(FILE *out, int status, const char *text, int length);

/* Prints each line after the indent, with its control characters spelled out. */
void print_indented(FILE *out, const char *indent, const char *lines);

/* One line on standard error, which the next one replaces. Clear it before any other output. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_clear(void);

/* Seconds on a clock that only goes forward. */
double seconds_now(void);
