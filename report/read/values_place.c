#include "report/read/values_place.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/read/alloc.h"
#include "report/records.h"
#include "report/unpacker.h"

/* Packed values are tried first for a packed report, since a later run may have put a plain pair
 * beside the two. */
static char *find_for_stem(const char *report, size_t stem)
{
    const char *const suffixes[] = {report + stem, "", packed_suffixes[0], packed_suffixes[1]};

    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        char *path = must_format("%.*s" VALUES_SUFFIX "%s", (int)stem, report, suffixes[i]);

        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

static char *find_beside(const char *report)
{
    char *path = find_for_stem(report, strlen(report));

    return path ? path : find_for_stem(report, unpacked_name_length(report));
}

char *values_find(const char *report)
{
    char *path = find_beside(report);
    char *target = path ? NULL : realpath(report, NULL);

    path = target ? find_beside(target) : path;
    free(target);
    return path ? path
                : must_format("%.*s" VALUES_SUFFIX, (int)unpacked_name_length(report), report);
}

bool is_values_name(const char *name)
{
    size_t length = unpacked_name_length(name);
    size_t suffix = strlen(VALUES_SUFFIX);

    return length >= suffix && memcmp(name + length - suffix, VALUES_SUFFIX, suffix) == 0;
}

static bool share_folder(const char *one, const char *other)
{
    size_t length = (size_t)(strrchr(one, '/') - one) + 1;

    return strncmp(one, other, length) == 0 && !strchr(other + length, '/');
}

bool values_link_away(const char *values, const char *report)
{
    struct stat status;

    if (lstat(values, &status) != 0 || !S_ISLNK(status.st_mode))
        return false;
    char *real_values = realpath(values, NULL);
    char *real_report = realpath(report, NULL);
    bool away = real_values && real_report && !share_folder(real_values, real_report);

    free(real_values);
    free(real_report);
    return away;
}
