/* report/inspect/commands.h: phasediff list, show, dump and map. */
#pragma once

#include <stdbool.h>

/* Runs the command that the arguments start with; false if they ask for a comparison. A failure
 * leaves a sentence in `problem`, for the caller to free. */
bool inspect_command(int argc, char **argv, char **problem);
