/* Names an address by the export that stands there. */
#pragma once

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Gives "library:symbol", "null", or "unexported". The text lasts until the next call. */
static inline const char *export_at(const void *address)
{
    static char text[256];
    Dl_info found;

    if (!address)
        return "null";
    if (!dladdr(address, &found) || found.dli_saddr != address)
        return "unexported";
    const char *slash = strrchr(found.dli_fname, '/');
    const char *library = slash ? slash + 1 : found.dli_fname;

    snprintf(text, sizeof text, "%.*s:%s", (int)strcspn(library, "."), library, found.dli_sname);
    return text;
}
