/* The most memory that this program has had resident. */
#pragma once

#include "support.h"

/* getrusage would give the parent's, where that was higher before the exec. */
static inline double peak_resident_mib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double peak = 0;

    REQUIRE(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            peak = strtod(line + strlen("VmHWM:"), NULL);
    fclose(status);
    REQUIRE(peak > 0);
    return peak / 1024;
}
