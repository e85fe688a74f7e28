#include "report/doctor/home.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "manifest/sha256.h"
#include "report/read/alloc.h"

#define SHIM "libphaseshim.so"
#define PRELOAD_SEPARATORS " :"

char *find_home(char **folder)
{
    *folder = realpath("/proc/self/exe", NULL);
    if (!*folder)
        return must_format("cannot find phasediff's own file through /proc/self/exe: %s",
                           strerror(errno));
    *strrchr(*folder, '/') = '\0';
    return NULL;
}

static char *link_path(const char *shim)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    char hash[SHA256_HEX_SIZE];

    sha256_of_bytes(shim, strlen(shim), hash);
    if (cache && *cache == '/')
        return must_format("%s/phaseshim/links/%.16s/" SHIM, cache, hash);
    if (home && *home == '/')
        return must_format("%s/.cache/phaseshim/links/%.16s/" SHIM, home, hash);
    return NULL;
}

static bool make_link(const char *shim, char *link)
{
    for (char *slash = link; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(link, S_IRWXU);
    }
    if (symlink(shim, link) != 0 && errno != EEXIST)
        return false;
    char *target = realpath(link, NULL);
    char *wanted = realpath(shim, NULL);
    bool right = target && wanted && strcmp(target, wanted) == 0;

    free(target);
    free(wanted);
    return right;
}

static char *make_preloadable(const char *shim, char **path)
{
    *path = strpbrk(shim, PRELOAD_SEPARATORS) ? link_path(shim) : must_format("%s", shim);
    if (*path && !strpbrk(*path, PRELOAD_SEPARATORS) &&
        (strcmp(*path, shim) == 0 || make_link(shim, *path)))
        return NULL;
    free(*path);
    *path = NULL;
    return must_format("LD_PRELOAD cannot hold the space or colon in %s, and no link to it can be "
                       "made; set XDG_CACHE_HOME to a writable folder whose path has neither",
                       shim);
}

char *find_shim(char **path)
{
    char *home;
    char *problem = find_home(&home);

    *path = NULL;
    if (problem)
        return problem;
    char *shim = must_format("%s/" SHIM, home);

    if (access(shim, R_OK) == 0)
        problem = make_preloadable(shim, path);
    else
        problem = must_format("cannot read %s: %s; keep it beside phasediff, or install again",
                              shim, strerror(errno));
    free(shim);
    free(home);
    return problem;
}
