#include "report/gate/baseline.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/gate/canonical.h"
#include "report/gate/files.h"
#include "report/gate/form.h"
#include "report/gate/members.h"
#include "report/gate/seal.h"
#include "report/gate/suite.h"
#include "report/gate/summary.h"

#define SEAL "manifest.json"
#define CASES "cases/"
#define SUFFIX ".json"

static bool is_absent_or_empty(const char *path)
{
    DIR *folder = opendir(path);
    int entries = 0;

    if (!folder)
        return errno == ENOENT;
    for (struct dirent *entry; (entry = readdir(folder));)
        entries += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(folder);
    return entries == 0;
}

/* For the caller to free; empty if the path is not a case's. */
static char *case_of_path(const char *path)
{
    int length = (int)strlen(path) - (int)strlen(CASES SUFFIX);
    bool fits = length > 0 && strncmp(path, CASES, strlen(CASES)) == 0 &&
                strcmp(path + strlen(CASES) + length, SUFFIX) == 0;

    return must_format("%.*s", fits ? length : 0, fits ? path + strlen(CASES) : "");
}

static char *add_summary(cJSON *cases, const char *path, struct listed_file file,
                         const cJSON *summary)
{
    char *name = case_of_path(file.path);
    char hash[SHA256_HEX_SIZE];
    char *problem = NULL;

    hash_content(summary, hash);
    if (!is_case_name(name))
        problem = must_format("%s is listed, but is not named " CASES "NAME" SUFFIX, path);
    else if (strcmp(hash, file.sha256) != 0)
        problem = must_format("%s has changed since it was accepted", path);
    else
        set_member(cases, name, copy_of(summary));
    free(name);
    return problem;
}

static char *read_case(const char *folder, struct listed_file file, cJSON *cases)
{
    struct json_source source;
    char *path;
    char *problem = seal_read_json(folder, file.path, &source, &path);

    summary_check(&source);
    if (!problem)
        problem = form_problem(&source, path);
    if (!problem) {
        sort_keys(source.root);
        problem = add_summary(cases, path, file, source.root);
    }
    json_source_free(&source);
    free(path);
    return problem;
}

char *baseline_read(const char *folder, cJSON **cases)
{
    struct seal seal;

    *cases = cJSON_CreateObject();
    if (is_absent_or_empty(folder))
        return NULL;
    char *fault = seal_open(&seal, folder, SEAL, false);

    for (size_t i = 0; !fault && i < seal.count; i++)
        fault = read_case(folder, seal.files[i], *cases);
    char *problem = fault ? must_format("%s. Restore the baseline, or move it away and accept a "
                                        "run with --update-baseline",
                                        fault)
                          : NULL;

    seal_close(&seal);
    free(fault);
    return problem;
}

static char *write_summary(const char *folder, const char *name, const cJSON *summary)
{
    char *printed = cJSON_Print(summary);

    if (!printed)
        out_of_memory();
    char *text = must_format("%s\n", printed);
    char *path = must_format("%s/%s", folder, name);
    char *problem = write_new_file(path, text);

    free(path);
    free(text);
    free(printed);
    return problem;
}

static void sync_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

static char *fill(const char *folder, const cJSON *cases)
{
    size_t capacity = (size_t)cJSON_GetArraySize(cases) + 1;
    struct listed_file *files = must_alloc(capacity, sizeof *files);
    char(*hashes)[SHA256_HEX_SIZE] = must_alloc(capacity, sizeof *hashes);
    char *inner = must_format("%s/" CASES, folder);
    char *problem = make_folder(inner);
    size_t count = 0;

    foreach (summary, cases) {
        files[count] =
            (struct listed_file){must_format(CASES "%s" SUFFIX, summary->string), hashes[count]};
        hash_content(summary, hashes[count]);
        if (!problem)
            problem = write_summary(folder, files[count].path, summary);
        count++;
    }
    if (!problem)
        problem = seal_write(folder, SEAL, files, count);
    sync_folder(inner);
    sync_folder(folder);
    for (size_t i = 0; i < count; i++)
        free((char *)files[i].path);
    free(inner);
    free(hashes);
    free(files);
    return problem;
}

/* NFS cannot exchange two names. There the old folder is whole, under the name `aside`, for the
 * moment between two renames. */
static bool put_in_place(const char *fresh, const char *folder, const char *aside)
{
    if (rename(fresh, folder) == 0 ||
        renameat2(AT_FDCWD, fresh, AT_FDCWD, folder, RENAME_EXCHANGE) == 0)
        return true;
    if ((errno != EINVAL && errno != ENOSYS) || rename(folder, aside) != 0)
        return false;
    if (rename(fresh, folder) == 0)
        return true;
    int error = errno;

    rename(aside, folder);
    errno = error;
    return false;
}

static char *replace(const char *folder, const char *staging, const cJSON *cases)
{
    char *fresh = must_format("%s/new", staging);
    char *aside = must_format("%s/old", staging);
    char *problem = fill(fresh, cases);

    if (!problem && !put_in_place(fresh, folder, aside))
        problem = must_format("cannot replace %s: %s", folder, strerror(errno));
    if (!problem || !is_folder(aside))
        remove_tree(staging);
    free(fresh);
    free(aside);
    return problem;
}

char *baseline_write(const char *folder, const cJSON *cases)
{
    /* A case may have written there since it was read, and only a baseline may be removed. */
    cJSON *old;
    char *problem = baseline_read(folder, &old);
    char *real = resolve_path(folder);
    char *parent = parent_folder(real);
    char *staging = must_format("%s.update-XXXXXX", real);

    if (!problem)
        problem = make_folder(parent);
    if (!problem && !mkdtemp(staging))
        problem = must_format("cannot write in %s: %s", parent, strerror(errno));
    if (!problem)
        problem = replace(real, staging, cases);
    sync_folder(parent);
    cJSON_Delete(old);
    free(staging);
    free(parent);
    free(real);
    return problem;
}
