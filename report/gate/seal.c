#include "report/gate/seal.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "manifest/sha256.h"
#include "report/gate/files.h"
#include "report/gate/form.h"
#include "report/json.h"
#include "report/read/alloc.h"

enum { SEAL_SCHEMA = 1, MOST_COMPLAINTS = 10 };

struct complaints {
    FILE *out;
    size_t count;
};

static void read_entry(struct seal *seal, const cJSON *entry)
{
    struct json_source *source = &seal->source;

    if (!json_source_check_keys(source, entry, "a file", "path sha256"))
        return;
    struct listed_file file = {form_text(source, form_require(source, entry, "path")),
                               form_text(source, form_require(source, entry, "sha256"))};

    if (!file.path || !file.sha256)
        return;
    if (listing_refuse_path(file.path))
        json_source_refuse(source, member(entry, "path"), "the path %.200s %s", file.path,
                           listing_refuse_path(file.path));
    if (!is_sha256(file.sha256))
        json_source_refuse(source, member(entry, "sha256"),
                           "\"sha256\" must be 64 hex digits in lower case");
    for (size_t i = 0; i < seal->count; i++)
        if (strcmp(seal->files[i].path, file.path) == 0)
            json_source_refuse(source, entry, "%.200s is listed twice", file.path);
    *APPEND(seal->files, seal->count) = file;
}

static char *read_list(struct seal *seal, const char *folder, const char *name)
{
    struct json_source *source = &seal->source;
    char refusal[LISTING_PROBLEM_SIZE];
    size_t size;
    char *text = listing_read(folder, (struct listed_file){name, NULL}, &size, refusal);
    const cJSON *entry;

    if (!text)
        return must_format("in %s, %s", folder, refusal);
    json_source_parse(text, size, source);
    free(text);
    if (form_open(source, "a manifest", SEAL_SCHEMA, "schema files")) {
        const cJSON *files = form_list(source, form_require(source, source->root, "files"));

        cJSON_ArrayForEach(entry, files) read_entry(seal, entry);
    }
    char *path = must_format("%s/%s", folder, name);
    char *problem = form_problem(source, path);

    free(path);
    return problem;
}

static void collect(void *listener, const char *problem)
{
    struct complaints *complaints = listener;

    if (complaints->count++ < MOST_COMPLAINTS)
        fprintf(complaints->out, "%s%s", complaints->count > 1 ? "; " : "", problem);
}

char *seal_open(struct seal *seal, const char *folder, const char *name, bool by_bytes)
{
    *seal = (struct seal){0};
    char *problem = read_list(seal, folder, name);

    if (problem)
        return problem;
    struct listed_file *files = must_alloc(seal->count + 1, sizeof *files);
    struct text_builder builder;
    struct complaints complaints = {text_begin(&builder), 0};

    for (size_t i = 0; i < seal->count; i++)
        files[i] =
            (struct listed_file){seal->files[i].path, by_bytes ? seal->files[i].sha256 : NULL};
    fprintf(complaints.out, "in %s, ", folder);
    listing_check(&(struct listing){folder, files, seal->count, name}, collect, &complaints);
    if (complaints.count > MOST_COMPLAINTS)
        fprintf(complaints.out, "; and %zu more", complaints.count - MOST_COMPLAINTS);
    free(files);
    problem = text_end(&builder);
    if (complaints.count)
        return problem;
    free(problem);
    return NULL;
}

void seal_close(struct seal *seal)
{
    json_source_free(&seal->source);
    free(seal->files);
}

char *seal_write(const char *folder, const char *name, const struct listed_file *files,
                 size_t count)
{
    struct text_builder builder;
    FILE *out = text_begin(&builder);

    fprintf(out, "{\"schema\": %d, \"files\": [", SEAL_SCHEMA);
    for (size_t i = 0; i < count; i++) {
        char *quoted = json_print(json_text(files[i].path));

        if (!quoted)
            out_of_memory();
        fprintf(out, "%s\n  {\"path\": %s, \"sha256\": \"%s\"}", i ? "," : "", quoted,
                files[i].sha256);
        free(quoted);
    }
    fputs("\n]}\n", out);
    char *text = text_end(&builder);
    char *path = must_format("%s/%s", folder, name);
    char *problem = write_new_file(path, text);

    free(path);
    free(text);
    return problem;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

char *seal_recording(const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);

    if (count < 0)
        return must_format("cannot read the folder %s: %s", folder, strerror(errno));
    struct listed_file *files = must_alloc((size_t)count + 1, sizeof *files);
    char(*hashes)[SHA256_HEX_SIZE] = must_alloc((size_t)count + 1, sizeof *hashes);
    char *problem = NULL;

    for (int i = 0; !problem && i < count; i++) {
        char *path = must_format("%s/%s", folder, entries[i]->d_name);
        int error = sha256_of_file(path, hashes[i]);

        files[i] = (struct listed_file){entries[i]->d_name, hashes[i]};
        if (error)
            problem = must_format("cannot read %s: %s", path, strerror(-error));
        free(path);
    }
    if (!problem)
        problem = seal_write(folder, RECORDING_SEAL, files, (size_t)count);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    free(files);
    free(hashes);
    return problem;
}

char *seal_check_recording(const char *folder)
{
    char *path = must_format("%s/" RECORDING_SEAL, folder);
    struct seal seal = {0};
    struct stat status;
    char *fault = lstat(path, &status) == 0 ? seal_open(&seal, folder, RECORDING_SEAL, true) : NULL;
    char *problem =
        fault ? must_format("%s; record again, or delete %s if that is meant", fault, path) : NULL;

    seal_close(&seal);
    free(fault);
    free(path);
    return problem;
}
