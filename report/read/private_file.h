/* report/read/private_file.h: output that holds a program's data. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define IS_A_LINK "it is a symbolic link; name the file itself"

/* Opens it for writing, readable by its owner alone. A symbolic link is followed only if it names a
 * descriptor, as /dev/stdout does. On failure gives NULL, and why in `reason`. */
FILE *private_file_open(const char *path, const char **reason);

/* Whether it is a device, a pipe or the standard output, and so not a file to be replaced. */
bool is_stream(const char *path);
