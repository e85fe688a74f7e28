/* tests/standin/ptx/compiler.h: compiles a translation with the host's `cc` and loads it. The
 * results are cached on disk by content, and any number of processes may share the cache. */
#pragma once

#include "abi.h"

enum compile_effort { COMPILE_QUICKLY, COMPILE_OPTIMISED };

struct compiled {
    void *library; /* for dlclose */
    const struct ptx_program *program;
};

/* False if the cache does not have it. */
bool compiler_find(const char *source, enum compile_effort effort, struct compiled *out);
/* Stops the process if the compiler fails. */
void compiler_build(const char *source, enum compile_effort effort, struct compiled *out);
