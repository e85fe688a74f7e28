/* shim/float_mode.h: brackets the shim's arithmetic on one of the program's threads, which may
 * trap on a NaN or flush subnormals to zero, and whose exception flags are its own. */
#pragma once

#include <fenv.h>

static inline fenv_t float_mode_reset(void)
{
    fenv_t programs;

    fegetenv(&programs);
    fesetenv(FE_DFL_ENV);
    return programs;
}

static inline void float_mode_restore(const fenv_t *programs)
{
    fesetenv(programs);
}
