/* shim/names/symbols.h: the file and the function that hold an address of the process's code. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct code_place {
    char file[PATH_MAX];
    uint64_t offset; /* as the file's symbols count */
    bool is_program;
};

bool symbols_find_file(uintptr_t address, struct code_place *place);

/* The function's mangled name, for the caller to free; NULL if the file has no symbol there. */
char *symbols_find_function(const struct code_place *place);
