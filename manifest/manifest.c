#include "manifest/manifest.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manifest/sha256.h"

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static bool read_text(struct json_source *source, const cJSON *object, const char *key,
                      const char **text)
{
    *text = cJSON_GetStringValue(member(object, key));
    if (!*text)
        json_source_refuse(source, object ? object : source->root, "\"%s\" must be a string", key);
    return *text != NULL;
}

/* Reads up to three digits, or gives -1. */
static int take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    int number = digits && digits <= 3 ? (int)strtol(*text, NULL, 10) : -1;

    *text += digits;
    return number;
}

static bool parse_architecture(const char *text, int *sm)
{
    if (strncmp(text, "sm_", strlen("sm_")) != 0)
        return false;
    text += strlen("sm_");
    *sm = take_number(&text);
    return *sm > 0 && !*text;
}

static bool parse_driver(const char *text, int *version)
{
    int major = take_number(&text);

    if (major < 0 || *text++ != '.')
        return false;
    int minor = take_number(&text);

    *version = major * 1000 + minor * 10;
    return minor >= 0 && !*text;
}

static bool read_file(struct json_source *source, const cJSON *item, struct listed_file *file)
{
    return read_text(source, item, "path", &file->path) &&
           read_text(source, item, "sha256", &file->sha256) &&
           (is_sha256(file->sha256) ||
            json_source_refuse(source, item, "\"sha256\" must be 64 lowercase hex digits"));
}

static bool read_image(struct json_source *source, const cJSON *item, struct kernel_image *image)
{
    const char *architecture;
    const char *driver;

    if (!read_text(source, item, "name", &image->name) ||
        !read_text(source, item, "format", &image->format) ||
        !read_text(source, item, "architecture", &architecture) ||
        !read_text(source, item, "minimum_driver", &driver))
        return false;
    if (!parse_architecture(architecture, &image->sm))
        return json_source_refuse(source, item, "\"architecture\" must be like \"sm_75\"");
    if (!parse_driver(driver, &image->minimum_driver))
        return json_source_refuse(source, item, "\"minimum_driver\" must be like \"12.4\"");
    return read_file(source, item, &image->file);
}

static void *room_for_list(struct json_source *source, const char *key, size_t item_size)
{
    const cJSON *list = member(source->root, key);

    if (!cJSON_IsArray(list)) {
        json_source_refuse(source, list ? list : source->root, "\"%s\" must be a list", key);
        return NULL;
    }
    void *items = calloc((size_t)cJSON_GetArraySize(list) + 1, item_size);

    if (!items)
        json_source_refuse(source, list, "there is no memory for \"%s\"", key);
    return items;
}

static bool read_lists(struct manifest *manifest)
{
    struct json_source *source = &manifest->source;
    const cJSON *item;

    manifest->images = room_for_list(source, "images", sizeof *manifest->images);
    if (!manifest->images)
        return false;
    for (item = member(source->root, "images")->child; item; item = item->next)
        if (!read_image(source, item, &manifest->images[manifest->image_count++]))
            return false;
    if (!member(source->root, "files"))
        return true;
    manifest->files = room_for_list(source, "files", sizeof *manifest->files);
    if (!manifest->files)
        return false;
    for (item = member(source->root, "files")->child; item; item = item->next)
        if (!read_file(source, item, &manifest->files[manifest->file_count++]))
            return false;
    return true;
}

static bool read_identity(struct manifest *manifest)
{
    struct json_source *source = &manifest->source;
    const cJSON *schema = member(source->root, "schema");
    const cJSON *host = member(source->root, "host");
    const char *version;

    if (!cJSON_IsNumber(schema))
        return json_source_refuse(source, source->root, "it has no \"schema\" number");
    if (schema->valuedouble != MANIFEST_SCHEMA)
        return json_source_refuse(source, schema, "it has schema %g, and this version reads %d",
                                  schema->valuedouble, MANIFEST_SCHEMA);
    if (!read_text(source, source->root, "version", &version) ||
        !read_text(source, host, "architecture", &manifest->architecture))
        return false;
    if (strcmp(version, PHASESHIM_VERSION) != 0)
        return json_source_refuse(source, member(source->root, "version"),
                                  "it is of phaseshim %.40s, and this is " PHASESHIM_VERSION,
                                  version);
    if (strcmp(manifest->architecture, HOST_ARCHITECTURE) != 0)
        return json_source_refuse(source, host,
                                  "it is for %.40s hosts, and this one is " HOST_ARCHITECTURE,
                                  manifest->architecture);
    manifest->commit = cJSON_GetStringValue(member(member(source->root, "build"), "commit"));
    manifest->oldest_glibc = cJSON_GetStringValue(member(host, "oldest_glibc"));
    return true;
}

bool manifest_read(const char *folder, struct manifest *manifest,
                   char problem[MANIFEST_PROBLEM_SIZE])
{
    char path[PATH_MAX + sizeof MANIFEST_NAME];
    char line[32] = "";

    *manifest = (struct manifest){.folder = folder};
    snprintf(path, sizeof path, "%s/" MANIFEST_NAME, folder);
    if (json_source_read(path, &manifest->source) && read_identity(manifest) &&
        read_lists(manifest))
        return true;
    if (manifest->source.problem_line)
        snprintf(line, sizeof line, " line %u", manifest->source.problem_line);
    snprintf(problem, MANIFEST_PROBLEM_SIZE, "%.300s%s: %.300s; " INSTALL_AGAIN, path, line,
             manifest->source.problem);
    return false;
}

void manifest_free(struct manifest *manifest)
{
    json_source_free(&manifest->source);
    free(manifest->images);
    free(manifest->files);
    *manifest = (struct manifest){0};
}
