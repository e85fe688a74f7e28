/* shim/arming.h: the values of PHASESHIM_ARM, which both the preload and the core read. */
#pragma once

#include <signal.h>
#include <string.h>

/* The signal that the value names, or 0. */
static inline int arming_signal(const char *value)
{
    if (!value)
        return 0;
    if (strcmp(value, "SIGUSR1") == 0)
        return SIGUSR1;
    return strcmp(value, "SIGUSR2") == 0 ? SIGUSR2 : 0;
}
