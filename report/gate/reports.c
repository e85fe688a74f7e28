#include "report/gate/reports.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/gate/files.h"
#include "report/gate/seal.h"
#include "report/read/alloc.h"
#include "report/read/folder.h"

/* A report's first line, which the shim keeps up to date. Empty for any other file. */
struct heading {
    char text[128];
};

static struct heading heading_of(const char *path)
{
    struct heading heading = {""};
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

    if (file && !(fgets(heading.text, sizeof heading.text, file) &&
                  strstr(heading.text, "\"phaseshim-report\"")))
        *heading.text = '\0';
    if (file)
        fclose(file);
    return heading;
}

static uint64_t sum_over_files(const char *output, uint64_t (*measure)(const char *path))
{
    DIR *folder = opendir(output);
    uint64_t sum = 0;

    if (!folder)
        return measure(output);
    for (struct dirent *entry; (entry = readdir(folder));) {
        char *path = must_format("%s/%s", output, entry->d_name);

        sum += measure(path);
        free(path);
    }
    closedir(folder);
    return sum;
}

static uint64_t count_if_busy(const char *path)
{
    return strstr(heading_of(path).text, "\"busy\"") != NULL;
}

bool reports_are_busy(const char *output)
{
    return sum_over_files(output, count_if_busy) > 0;
}

static uint64_t time_of_writing(const char *path)
{
    struct stat status;

    if (!*heading_of(path).text || stat(path, &status) != 0)
        return 0;
    return (uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec;
}

uint64_t reports_fingerprint(const char *output)
{
    return sum_over_files(output, time_of_writing);
}

static bool is_recorded(const char *name)
{
    return fnmatch("rank-*.json", name, 0) == 0 ||
           fnmatch("rank-*.json" VALUES_SUFFIX, name, 0) == 0 || strcmp(name, RECORDING_SEAL) == 0;
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

char *reports_clear(const char *folder)
{
    struct dirent **entries = NULL;
    char *problem = make_folder(folder);
    int count = problem ? 0 : scandir(folder, &entries, is_child, alphasort);

    if (count < 0)
        return must_format("cannot read the folder %s: %s", folder, strerror(errno));
    for (int i = 0; !problem && i < count; i++)
        if (!is_recorded(entries[i]->d_name))
            problem = must_format("%s holds %s, which is no recording; keep them elsewhere", folder,
                                  entries[i]->d_name);
    for (int i = 0; i < count; i++) {
        char *path = must_format("%s/%s", folder, entries[i]->d_name);

        if (!problem && unlink(path) != 0)
            problem = must_format("cannot remove %s: %s", path, strerror(errno));
        free(path);
        free(entries[i]);
    }
    free(entries);
    return problem;
}
