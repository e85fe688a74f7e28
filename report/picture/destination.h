/* report/picture/destination.h: an output file that appears whole or not at all, and never in the
 * place of a recording. A failure gives its reason, without the path, for the caller to free. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct destination {
    FILE *stream;
    char *path;
    char *draft; /* NULL for a pipe or a device, which is written directly */
};

/* `eager` and `replay` are reports or folders of them, or NULL. */
char *destination_refuse(const char *path, const char *eager, const char *replay);

/* Whether one would replace the other. Neither has to exist. */
bool destinations_clash(const char *a, const char *b);

/* It needs closing only if this succeeds. */
char *destination_open(struct destination *destination, const char *path);
char *destination_close(struct destination *destination);
