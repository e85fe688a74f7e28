/* tests/standin/ptx/index.h: where each kernel, function and variable of a module starts. Bodies
 * and initialisers are skipped unread, since a program uses few of a module's kernels. */
#pragma once

#include "names.h"
#include "ptx.h"

enum symbol_kind { SYMBOL_KERNEL, SYMBOL_FUNCTION, SYMBOL_EXTERNAL_FUNCTION, SYMBOL_VARIABLE };

struct symbol {
    enum symbol_kind kind;
    struct name name;
    const char *declaration;
    /* The module fills these in on first use. */
    struct ptx_kernel *kernel;
    struct ptx_span storage;
};

struct module_index {
    int isa;
    int sm;
    bool for_one_architecture;
    struct name_table symbols;
    struct name *kernel_names;
    size_t kernel_count;
};

/* The index points into `text` and `arena`. False means a syntax error. */
bool index_build(const char *text, struct arena *arena, struct module_index *out);
struct symbol *index_find(const struct module_index *index, struct name name);
