/* report/doctor/check_files.c: the installation against its manifest. */
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/doctor/checkup.h"
#include "report/read/alloc.h"
#include "report/render/layout.h"

#define REINSTALL "Remove this installation, and install phaseshim again."
#define REBUILD "Build again, with ninja or scripts/demo."

static const char *const programs[] = {"libphaseshim.so", "libphaseshim-core.so",
                                       "libphaseshim-deps.so", "phaseshim-trial"};

static void complain(void *listener, const char *problem)
{
    struct checkup *checkup = listener;

    checkup_note(checkup, TOPIC_FILES, HEALTH_PROBLEM,
                 must_format("in %s, %s", checkup->home, problem),
                 checkup->manifest.files ? REINSTALL : REBUILD);
}

/* Complains only where no list of files will. */
static bool has_programs(struct checkup *checkup)
{
    bool all = true;

    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        char *path = must_format("%s/%s", checkup->home, programs[i]);
        char *problem = must_format("%s is missing", programs[i]);
        bool present = access(path, F_OK) == 0;

        if (!present && !checkup->manifest.files)
            complain(checkup, problem);
        all &= present;
        free(problem);
        free(path);
    }
    return all;
}

static bool is_listed(const struct manifest *manifest, struct listed_file file)
{
    for (size_t i = 0; manifest->files && i < manifest->file_count; i++)
        if (strcmp(manifest->files[i].path, file.path) == 0)
            return strcmp(manifest->files[i].sha256, file.sha256) == 0;
    return false;
}

static void check_images(struct checkup *checkup)
{
    const struct manifest *manifest = &checkup->manifest;
    char problem[LISTING_PROBLEM_SIZE];
    size_t size;

    for (size_t i = 0; i < manifest->image_count; i++) {
        if (is_listed(manifest, manifest->images[i].file))
            continue;
        char *bytes = listing_read(checkup->home, manifest->images[i].file, &size, problem);

        if (!bytes)
            complain(checkup, problem);
        free(bytes);
    }
}

static void check_glibc(struct checkup *checkup)
{
    const char *oldest = checkup->manifest.oldest_glibc;

    if (oldest && strverscmp(gnu_get_libc_version(), oldest) < 0)
        checkup_note(checkup, TOPIC_FILES, HEALTH_PROBLEM,
                     must_format("this build needs glibc %s, and the system has %s", oldest,
                                 gnu_get_libc_version()),
                     "Build phaseshim on this system.");
}

static char *describe_installation(const struct checkup *checkup)
{
    const struct manifest *manifest = &checkup->manifest;
    size_t count = manifest->files ? manifest->file_count : manifest->image_count;
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    fprintf(out, "phaseshim " PHASESHIM_VERSION);
    if (manifest->commit)
        fprintf(out, " (%.12s)", manifest->commit);
    fprintf(out, " for %s", manifest->architecture);
    if (manifest->oldest_glibc)
        fprintf(out, " with glibc %s or later", manifest->oldest_glibc);
    fprintf(out, "; the manifest matches the %zu %s%s in %s", count,
            manifest->files ? "file" : "kernel image", plural(count), checkup->home);
    return text_end(&builder);
}

bool check_files(struct checkup *checkup)
{
    const struct manifest *manifest = &checkup->manifest;
    char problem[MANIFEST_PROBLEM_SIZE];
    size_t earlier = checkup->result_count;

    if (!manifest_read(checkup->home, &checkup->manifest, problem)) {
        checkup_note(checkup, TOPIC_FILES, HEALTH_PROBLEM, must_format("%s", problem), REINSTALL);
        return false;
    }
    if (manifest->files)
        listing_check(
            &(struct listing){checkup->home, manifest->files, manifest->file_count, MANIFEST_NAME},
            complain, checkup);
    check_images(checkup);
    check_glibc(checkup);
    bool runnable = has_programs(checkup);

    if (checkup->result_count == earlier && runnable)
        checkup_note(checkup, TOPIC_FILES, HEALTH_OK, describe_installation(checkup), NULL);
    else if (checkup->result_count == earlier)
        complain(checkup, "a part of the shim is neither there nor listed");
    return runnable;
}
