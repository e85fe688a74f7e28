#include "report/read/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/read/alloc.h"
#include "report/read/values_place.h"
#include "report/records.h"
#include "report/unpacker.h"

bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);

    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* A launcher may well touch CUDA and do nothing. One whose report is not whole may have done more.
 */
static bool did_nothing(const struct run *run)
{
    return !run->launch_count && !run->phases.violation_count && !run->gap && !run->cut &&
           (run->state == STATE_DONE || run->state == STATE_IDLE);
}

/* zstd leaves the original beside what it writes. */
static bool is_packed_copy(const struct folder *folder, const struct run *run)
{
    size_t length = unpacked_name_length(run->path);

    for (uint32_t i = 0; i < folder->run_count; i++) {
        const struct run *other = &folder->runs[i];

        if (other->id == run->id && unpacked_name_length(other->path) == length &&
            strncmp(other->path, run->path, length) == 0)
            return true;
    }
    return false;
}

static bool is_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* A report that is emptied or cut to a few bytes still has its name, or its values. */
static bool was_report(const char *path, const char *name)
{
    char *stem = must_format("%.*s", (int)unpacked_name_length(name), name);
    char *values = values_find(path);
    bool was = fnmatch(NAMES_IN_FOLDER, stem, 0) == 0 || access(values, F_OK) == 0;

    free(values);
    free(stem);
    return was;
}

/* The process that wrote them could be the one that went wrong. */
static char *refuse_lone_values(const char *values)
{
    int stem = (int)(unpacked_name_length(values) - strlen(VALUES_SUFFIX));

    for (int i = -1; i < PACKED_SUFFIX_COUNT; i++) {
        char *report = must_format("%.*s%s", stem, values, i < 0 ? "" : packed_suffixes[i]);
        bool exists = is_file(report);

        free(report);
        if (exists)
            return NULL;
    }
    return must_format("%s has no report beside it; bring that back, or remove the values to "
                       "judge the other processes",
                       values);
}

static char *add_file(struct folder *folder, const char *name)
{
    char *path = must_format("%s%s%s", folder->path, ends_with(folder->path, "/") ? "" : "/", name);
    struct run run;

    *APPEND(folder->paths, folder->path_count) = path;
    if (!is_file(path))
        return NULL;
    if (is_values_name(name))
        return refuse_lone_values(path);
    char *problem = run_read(path, &run);

    if (run.foreign && !was_report(path, name)) {
        folder->skipped = strstr(name, ".json") ? path : folder->skipped;
        free(problem);
        problem = NULL;
    }
    if (problem || run.foreign || did_nothing(&run) || is_packed_copy(folder, &run))
        run_free(&run);
    else
        *APPEND(folder->runs, folder->run_count) = run;
    return problem;
}

static int by_rank(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;
    int order = order_of(a->process.rank, b->process.rank);

    order = order ? order : order_of(a->gpu.ordinal, b->gpu.ordinal);
    /* Workers reach CUDA in any order, but are created in the same one. */
    if (!order && strcmp(a->process.family, b->process.family) == 0)
        order = order_of(a->process.pid, b->process.pid);
    order = order ? order : strcmp(a->process.started, b->process.started);
    order = order ? order : order_of(a->process.pid, b->process.pid);
    return order ? order : strcmp(a->path, b->path);
}

char *folder_read(const char *path, struct folder *folder)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    char *problem = NULL;

    *folder = (struct folder){.path = path};
    if (count < 0)
        return must_format("cannot read the folder %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        problem = problem ? problem : add_file(folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (problem)
        return problem;
    if (!folder->run_count)
        return must_format("the folder %s holds no report of GPU work; record into it with "
                           "PHASESHIM_OUTPUT=FOLDER/ LD_PRELOAD=libphaseshim.so",
                           path);
    qsort(folder->runs, folder->run_count, sizeof *folder->runs, by_rank);
    return NULL;
}

void folder_free(struct folder *folder)
{
    for (uint32_t i = 0; i < folder->run_count; i++)
        run_free(&folder->runs[i]);
    for (uint32_t i = 0; i < folder->path_count; i++)
        free(folder->paths[i]);
    free(folder->runs);
    free(folder->paths);
}
