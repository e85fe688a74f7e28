#include "cupti/library.h"

#include <dlfcn.h>
#include <stdio.h>

#include "cupti/events.h"

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

struct cupti_library libcupti;

static void *open_major(const char *folder, int major, int flags)
{
    char path[128];

    snprintf(path, sizeof path, "%slibcupti.so.%d", folder, major);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
}

/* The program's own copy comes first. Some toolkits keep theirs off the loader's path. */
static void *find_library(int driver_major)
{
    static const char *const folders[] = {"", "/usr/local/cuda/extras/CUPTI/lib64/"};
    int newest = driver_major < NEWEST_MAJOR ? driver_major : NEWEST_MAJOR;
    void *library = NULL;

    for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR; major--)
        library = open_major("", major, RTLD_NOLOAD);
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        for (int major = newest; !library && major >= OLDEST_MAJOR; major--)
            library = open_major(folders[i], major, 0);
    return library;
}

bool cupti_open(int driver_version)
{
    void *library = find_library(driver_version / 1000);

    libcupti.is_open = library != NULL;
#define BIND_CALL(name)                                                                            \
    libcupti.name = library ? dlsym(library, #name) : NULL;                                        \
    libcupti.is_open &= libcupti.name != NULL;
    CUPTI_CALLS(BIND_CALL)
#undef BIND_CALL
    /* The program may judge its own look-ups by dlerror. */
    dlerror();
    return libcupti.is_open;
}
