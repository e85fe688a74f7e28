/* manifest/choice.c: which kernel image goes on a device. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "manifest/manifest.h"

/* The driver compiles PTX for any later architecture. */
static bool fits(const struct kernel_image *image, const char *name, struct image_target target)
{
    return strcmp(image->name, name) == 0 && strcmp(image->format, "ptx") == 0 &&
           image->sm <= target.sm && image->minimum_driver <= target.driver;
}

__attribute__((format(printf, 2, 3))) static void append(char *problem, const char *format, ...)
{
    size_t length = strlen(problem);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem + length, MANIFEST_PROBLEM_SIZE - length, format, arguments);
    va_end(arguments);
}

static void list_images(const struct manifest *manifest, const char *name, char *problem)
{
    size_t listed = 0;

    for (size_t i = 0; i < manifest->image_count; i++) {
        const struct kernel_image *image = &manifest->images[i];

        if (strcmp(image->name, name) == 0)
            append(problem, "%s %s (%s from sm_%d and CUDA %d.%d)", listed++ ? "," : "",
                   image->file.path, image->format, image->sm, image->minimum_driver / 1000,
                   image->minimum_driver % 1000 / 10);
    }
    if (!listed)
        append(problem, " none");
}

const struct kernel_image *manifest_choose(const struct manifest *manifest, const char *name,
                                           struct image_target target,
                                           char problem[MANIFEST_PROBLEM_SIZE])
{
    const struct kernel_image *best = NULL;
    bool tied = false;

    for (size_t i = 0; i < manifest->image_count; i++) {
        const struct kernel_image *image = &manifest->images[i];

        if (!fits(image, name, target) || (best && image->sm < best->sm))
            continue;
        tied = best && image->sm == best->sm;
        best = image;
    }
    if (best && !tied)
        return best;
    snprintf(problem, MANIFEST_PROBLEM_SIZE,
             "%s %s image %s sm_%d with a driver for CUDA %d.%d; the manifest has",
             tied ? "more than one" : "no", name, tied ? "is the best for" : "fits", target.sm,
             target.driver / 1000, target.driver % 1000 / 10);
    list_images(manifest, name, problem);
    return NULL;
}

char *manifest_read_image(const struct manifest *manifest, const char *name,
                          struct image_target target, char problem[MANIFEST_PROBLEM_SIZE])
{
    const struct kernel_image *image = manifest_choose(manifest, name, target, problem);
    char fault[LISTING_PROBLEM_SIZE];
    size_t size;

    if (!image)
        return NULL;
    char *bytes = listing_read(manifest->folder, image->file, &size, fault);

    if (!bytes)
        snprintf(problem, MANIFEST_PROBLEM_SIZE, "in %.300s, %.350s; " INSTALL_AGAIN,
                 manifest->folder, fault);
    return bytes;
}
