/* report/inspect/request.h: the inspector's command line, read. */
#pragma once

#include <stdio.h>

#include "report/inspect/selection.h"
#include "report/inspect/tensor.h"

enum command { COMMAND_LIST, COMMAND_SHOW, COMMAND_DUMP, COMMAND_MAP, COMMAND_COUNT };
enum listing { LISTING_DEFAULT, LISTING_OPERATIONS, LISTING_STEPS, LISTING_GRAPHS };

enum { MOST_OPERANDS = 3 };

extern const char *const command_names[COMMAND_COUNT];

struct request {
    enum command command;
    const char *operands[MOST_OPERANDS];
    int operand_count;
    struct filter filter;
    enum listing listing;
    struct tensor_request tensor;
    struct dtype_rules dtypes;
    bool of_eager; /* an id is the eager run's */
    bool json;
    bool help;
    bool has_own_option; /* one that a comparison does not take */
};

/* `argv` starts at the command's name. Gives NULL, or a sentence for the caller to free. */
char *request_read(enum command command, int argc, char **argv, struct request *request);

void print_command_help(enum command command, FILE *out);
