/* tests/standin/runtime/unimplemented.h: what the stand-in cannot do ends the process, by name. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

_Noreturn static inline void stop_unimplemented(const char *what)
{
    fprintf(stderr, "stand-in GPU: %s is not implemented\n", what);
    abort();
}

/* Exports a name, so that a library that binds all its imports at once still loads. A name that is
 * not exported at all stops the process too, with the dynamic loader's message. */
#define UNIMPLEMENTED(name)                                                                        \
    void name(void)                                                                                \
    {                                                                                              \
        stop_unimplemented(#name);                                                                 \
    }
