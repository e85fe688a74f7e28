/* tests/standin/ptx/translate.h: turns one kernel, and the functions that it calls, into C. */
#pragma once

#include "index.h"

struct translation {
    struct ptx_signature signature;
    char *source; /* follows the text of runtime.h; the caller frees it */
    size_t instruction_count;
    bool has_atomics;
    uint32_t dynamic_shared_start;
    uint32_t local_bytes;
    /* The module's variables whose addresses the code expects in ptx_grid, in order. */
    struct symbol **variables;
    size_t variable_count;
};

/* All but the source is allocated in `arena`. False means that the PTX is invalid. */
bool translate_kernel(const struct module_index *index, const struct symbol *kernel, int sm,
                      struct arena *arena, struct translation *out);
