/* shim/preload/link.c: the export through which a program's own phase checker finds the shim. */
#include <string.h>

#include "shim/preload/preload.h"

EXPORTED link_entry phaseshim_link;

const struct shim_link *phaseshim_link(const char *version)
{
    int saved_errno;
    const struct core *core =
        strcmp(version, PHASESHIM_VERSION) == 0 ? core_enter(true, &saved_errno) : NULL;

    if (!core)
        return NULL;
    core_leave(saved_errno);
    return core->link;
}
