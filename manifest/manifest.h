/* manifest/manifest.h: manifest.json, which says what a build or an installation holds, and the
 * choice of a kernel image from it. docs/installing.md has the format. Nothing here exits or
 * prints, so the shim can use it. */
#pragma once

#include "manifest/listing.h"
#include "report/json_source.h"

#define MANIFEST_NAME "manifest.json"
#define INSTALL_AGAIN "build or install phaseshim again"

enum { MANIFEST_SCHEMA = 1, MANIFEST_PROBLEM_SIZE = 700 };

struct kernel_image {
    const char *name;
    const char *format;
    struct listed_file file;
    int sm;             /* 75 for sm_75 */
    int minimum_driver; /* as cuDriverGetVersion counts */
};

/* What an image must run on, in the same terms. */
struct image_target {
    int sm;
    int driver;
};

/* Its texts belong to `source`. */
struct manifest {
    const char *folder;
    struct json_source source;
    const char *commit;       /* NULL if it was not built from a clone */
    const char *oldest_glibc; /* NULL in a build folder */
    const char *architecture;
    struct kernel_image *images;
    size_t image_count;
    struct listed_file *files; /* NULL in a build folder, whose files change one by one */
    size_t file_count;
};

/* Borrows `folder`. Refuses the manifest of another schema, version or host architecture. Either
 * way it goes to manifest_free. */
bool manifest_read(const char *folder, struct manifest *manifest,
                   char problem[MANIFEST_PROBLEM_SIZE]);
void manifest_free(struct manifest *manifest);

/* Of the images of that name which can run on the target, the one for the newest architecture.
 * NULL if there is none, or a tie; the problem then says what is needed and what there is. */
const struct kernel_image *manifest_choose(const struct manifest *manifest, const char *name,
                                           struct image_target target,
                                           char problem[MANIFEST_PROBLEM_SIZE]);

/* That image, checked against its hash, for the caller to load and free. Else NULL. */
char *manifest_read_image(const struct manifest *manifest, const char *name,
                          struct image_target target, char problem[MANIFEST_PROBLEM_SIZE]);
