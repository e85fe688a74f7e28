#include "report/gate/command_line.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/read/alloc.h"
#include "report/read/names.h"

enum { OPERAND = 1, HELP = 'h', VERSION = 256, FIRST_ROW, MOST_ROWS = 48 };

/* All groups' rows, as getopt wants them. */
struct known_options {
    struct option longs[MOST_ROWS + 3];
    char letters[2 * MOST_ROWS + 4];
    const struct option_row *rows[MOST_ROWS];
    void *targets[MOST_ROWS];
    int count;
};

int fail(char *problem)
{
    char *shown = printable(problem);

    fprintf(stderr, "phasediff: %s\n", shown);
    free(shown);
    free(problem);
    return EXIT_TROUBLE;
}

static int fail_if(char *problem)
{
    return problem ? fail(problem) : GO_ON;
}

char *take_flag(void *field, const char *option, const char *value)
{
    (void)option;
    (void)value;
    *(bool *)field = true;
    return NULL;
}

char *take_text(void *field, const char *option, const char *value)
{
    *(const char **)field = value;
    return *value ? NULL : must_format("the value of %s is empty", option);
}

char *take_number(void *field, const char *option, const char *value)
{
    char *end;
    double number = strtod(value, &end);

    *(double *)field = number;
    if (end != value && !*end && isfinite(number) && number >= 0)
        return NULL;
    return must_format("%s takes a number from 0, such as 1e-3, not '%s'", option, value);
}

static void list_options(const struct command_line *line, struct known_options *known)
{
    /* The leading dash keeps the words in order, so that a complaint can quote the right one. */
    char *letter = stpcpy(known->letters, line->take_operand ? "-:h" : "+:h");

    for (size_t g = 0; g < sizeof line->groups / sizeof *line->groups; g++) {
        const struct option_row *row = line->groups[g].rows;

        for (; row && row->name && known->count < MOST_ROWS; row++, known->count++) {
            known->rows[known->count] = row;
            known->targets[known->count] = line->groups[g].target;
            known->longs[known->count] =
                (struct option){row->name + 2, row->needs ? required_argument : no_argument, NULL,
                                row->letter ? row->letter : FIRST_ROW + known->count};
            if (row->letter)
                *letter++ = row->letter;
            if (row->letter && row->needs)
                *letter++ = ':';
        }
    }
    known->longs[known->count] = (struct option){"help", no_argument, NULL, HELP};
    known->longs[known->count + 1] = (struct option){"version", no_argument, NULL, VERSION};
}

static int row_of(const struct known_options *known, int option)
{
    int index = 0;

    while (index < known->count - 1 && known->longs[index].val != option)
        index++;
    return index;
}

static int refuse_option(const struct command_line *line, const char *word)
{
    /* getopt names a long option only if it knows it. */
    if (optopt && strncmp(word, "--", 2) == 0)
        return fail(must_format("%.*s takes no value; see %s --help", (int)strcspn(word, "="), word,
                                line->name));
    return fail(must_format("unknown option '%s'; see %s --help", word, line->name));
}

static int take_option(const struct command_line *line, const struct known_options *known,
                       int option, const char *word)
{
    int index = row_of(known, option == ':' ? optopt : option);
    const struct option_row *row = known->rows[index];

    switch (option) {
    case OPERAND:
        return fail_if(line->take_operand(line->groups[0].target, optarg));
    case HELP:
        fputs(line->help, stdout);
        return EXIT_SUCCESS;
    case VERSION:
        puts("phasediff " PHASESHIM_VERSION);
        return EXIT_SUCCESS;
    case ':':
        return fail(must_format("%s needs a %s; see %s --help", word, row->needs, line->name));
    case '?':
        return refuse_option(line, word);
    default:
        return fail_if(row->take((char *)known->targets[index] + row->offset, row->name, optarg));
    }
}

int command_line_read(struct command_line *line, int argc, char **argv)
{
    struct known_options known = {0};
    int status = GO_ON;

    list_options(line, &known);
    optind = 0;
    for (int option, at = 1; status == GO_ON && (option = getopt_long(argc, argv, known.letters,
                                                                      known.longs, NULL)) != -1;
         at = optind)
        status = take_option(line, &known, option, argv[at]);
    while (status == GO_ON && line->take_operand && optind < argc)
        status = fail_if(line->take_operand(line->groups[0].target, argv[optind++]));
    line->rest = argv + optind;
    return status;
}
