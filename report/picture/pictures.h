/* report/picture/pictures.h: the files that show a ruling: a page, a timeline and test results.
 * docs/pictures.md describes each. A failure gives a sentence for the caller to free. */
#pragma once

#include "report/picture/story.h"

/* Paths; NULL where none is wanted. */
struct pictures {
    const char *html;
    const char *perfetto;
    const char *junit;
};

#define PICTURES_HELP                                                                              \
    "  --html FILE      also write the verdict as one page, with charts\n"                         \
    "  --perfetto FILE  also write the runs as a timeline for Perfetto\n"                          \
    "  --junit FILE     also write the verdict as JUnit XML\n"

/* Before any long work: whether each can be written, and harms neither a recording nor another of
 * them. `eager` and `replay` are the inputs, and may be NULL. */
char *pictures_refuse(const struct pictures *pictures, const char *eager, const char *replay);

/* One that fails does not stop the others. */
char *pictures_write(const struct pictures *pictures, struct story story);

/* Where there is no ruling, so that a CI system does not show the results of an earlier run. */
void pictures_write_problem(const struct pictures *pictures, const char *problem);
