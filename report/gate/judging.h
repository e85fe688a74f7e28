/* report/gate/judging.h: compares reports or folders, and writes the outputs that were asked
 * for. `phasediff`, `phasediff run` and `phasediff check` all go through it. */
#pragma once

#include "report/gate/command_line.h"
#include "report/judge/second_eager.h"
#include "report/picture/pictures.h"
#include "report/render/render.h"

struct judging_options {
    struct tolerance tolerance;
    struct dtype_rules dtypes;
    const char *noise; /* a second eager run, or NULL */
    bool json;
    struct pictures pictures;
};

/* For a group whose target is a struct judging_options, and their part of a --help. */
extern const struct option_row judging_option_rows[];

#define JUDGING_HELP                                                                               \
    "  --rtol X         a float agrees only if |eager - replay| <= atol + X * |eager|. Without\n"  \
    "                   this, the tolerance follows the dtype and the rounding noise of the "      \
    "inputs\n"                                                                                     \
    "  --atol X         a float within X of the eager one always agrees (default 0)\n"             \
    "  --noise R        measure each operation's noise in R, a second eager run, and judge by "    \
    "that\n"                                                                                       \
    "  --dtype T        read untyped memory as the type T, such as bfloat16; with GLOB=T, all\n"   \
    "                   memory of the kernels that fit\n"                                          \
    "  --json           print the verdict as one JSON object\n" PICTURES_HELP

/* It must stay in place while it is open, since the ruling points into it. */
struct judging {
    struct run runs[2]; /* eager and replay, of two reports */
    struct folder folders[2];
    struct surveys surveys;
    struct ruling ruling;
};

/* `eager` is NULL to judge `replay` alone. On failure gives a sentence for the caller to free.
 * Either way it then goes to judging_close. */
char *judging_open(struct judging *judging, const char *eager, const char *replay,
                   const struct judging_options *options);
void judging_close(struct judging *judging);

/* Prints the verdict, writes the files, and gives the exit status. */
int judging_announce(const struct judging *judging, const struct judging_options *options);

int outcome_status(enum outcome outcome);

/* To standard output, with its first word in colour on a terminal. */
void print_verdict_text(enum outcome outcome, const char *text);
