#include "shim/libraries/borrow.h"

#include <cJSON.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/libraries/table.h"

typedef uintptr_t borrowed_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                    uintptr_t);

static const struct borrowed_table *table;

/* The namespace's libc has not started this thread, and so has no ctype tables in it. */
static void introduce_thread(void)
{
    static _Thread_local bool is_known;

    if (!is_known)
        table->uselocale(LC_GLOBAL_LOCALE);
    is_known = true;
}

/* Each is defined here under its own name, so the core's code calls it as any other code would. */
#define FORWARD(name)                                                                              \
    borrowed_function forward_##name __asm__(#name);                                               \
    uintptr_t forward_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,      \
                             uintptr_t f)                                                          \
    {                                                                                              \
        introduce_thread();                                                                        \
        return ((borrowed_function *)table->address_of_##name)(a, b, c, d, e, f);                  \
    }
BORROWED_FUNCTIONS(FORWARD)

bool borrow_libraries(const char *folder, char *problem, size_t problem_size)
{
    char path[PATH_MAX + sizeof DEPS_LIBRARY];

    snprintf(path, sizeof path, "%s/" DEPS_LIBRARY, folder);
    void *library = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);

    table = library ? dlsym(library, DEPS_TABLE) : NULL;
    if (!table || strcmp(table->names, BORROWED_NAMES) != 0) {
        const char *reason = table ? "the libraries are of another build" : dlerror();

        snprintf(problem, problem_size, "%.400s; %s", reason,
                 strstr(reason, "static TLS")
                     ? "set GLIBC_TUNABLES=glibc.rtld.optional_static_tls=4096"
                     : "keep " DEPS_LIBRARY " beside libphaseshim.so");
        return false;
    }
    /* The namespace has a libc of its own, and the core frees the text that cJSON prints. */
    table->init_hooks(&(cJSON_Hooks){malloc, free});
    return true;
}
