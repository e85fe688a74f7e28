#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "signatures/signature.h"

/* With a NUL after it. Ends the program if it cannot. */
static inline struct bytes read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    unsigned char *data = size >= 0 ? calloc(1, size + 1) : NULL;

    if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, size, file) != (size_t)size) {
        perror(path);
        exit(2);
    }
    fclose(file);
    return (struct bytes){data, size};
}
