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

/* The names that a listed file has in the folder: its own, and those that compressors give it. */
struct forms {
    char *names[1 + PACKED_SUFFIX_COUNT];
    int count;
};

static struct forms forms_of(const char *folder, const char *listed)
{
    struct forms forms = {0};
    struct stat status;

    for (int i = -1; i < PACKED_SUFFIX_COUNT; i++) {
        char *path = must_format("%s/%s%s", folder, listed, i < 0 ? "" : packed_suffixes[i]);

        if (lstat(path, &status) == 0)
            forms.names[forms.count++] = must_format("%s", path + strlen(folder) + 1);
        free(path);
    }
    return forms;
}

static void forms_free(struct forms *forms)
{
    for (int i = 0; i < forms->count; i++)
        free(forms->names[i]);
}

char *seal_read_json(const char *folder, const char *listed, struct json_source *source,
                     char **path)
{
    char refusal[LISTING_PROBLEM_SIZE];
    struct forms forms = forms_of(folder, listed);
    const char *name = forms.count ? forms.names[0] : listed;
    int fd = listing_open(folder, name, refusal);

    *path = must_format("%s/%s", folder, name);
    forms_free(&forms);
    *source = (struct json_source){0};
    if (fd < 0)
        return must_format("in %s, %s", folder, refusal);
    json_source_take(fd, source);
    return NULL;
}

static char *read_list(struct seal *seal, const char *folder, const char *name)
{
    struct json_source *source = &seal->source;
    char *path;
    char *problem = seal_read_json(folder, name, source, &path);
    const cJSON *entry;

    if (form_open(source, "a manifest", SEAL_SCHEMA, "schema files")) {
        const cJSON *files = form_list(source, form_require(source, source->root, "files"));

        cJSON_ArrayForEach(entry, files) read_entry(seal, entry);
    }
    problem = problem ? problem : form_problem(source, path);
    free(path);
    return problem;
}

static void collect(void *listener, const char *problem)
{
    struct complaints *complaints = listener;

    if (complaints->count++ < MOST_COMPLAINTS)
        fprintf(complaints->out, "%s%s", complaints->count > 1 ? "; " : "", problem);
}

/* One that cannot be opened is left to listing_check. */
static void check_packed(const char *folder, struct listed_file file, struct complaints *complaints)
{
    char refusal[LISTING_PROBLEM_SIZE];
    char found[SHA256_HEX_SIZE];
    struct unpacker *packed = unpacker_open(listing_open(folder, file.path, refusal));

    if (packed && (!sha256_of_unpacked(packed, found) || strcmp(found, file.sha256) != 0)) {
        char *problem = must_format("%.300s does not unpack to the file that is listed", file.path);

        collect(complaints, problem);
        free(problem);
    }
    unpacker_close(packed);
}

static void check_files(const struct seal *seal, const char *folder, const char *name,
                        bool by_bytes, struct complaints *complaints)
{
    struct forms *forms = must_alloc(seal->count + 1, sizeof *forms);
    struct listed_file *files = NULL;
    size_t count = 0;

    for (size_t i = 0; i <= seal->count; i++) {
        struct listed_file listed =
            i < seal->count ? seal->files[i] : (struct listed_file){name, NULL};
        const char *sha256 = by_bytes ? listed.sha256 : NULL;

        forms[i] = forms_of(folder, listed.path);
        if (!forms[i].count)
            *APPEND(files, count) = listed;
        for (char **form = forms[i].names; form < forms[i].names + forms[i].count; form++) {
            bool is_packed = strcmp(*form, listed.path) != 0;

            *APPEND(files, count) = (struct listed_file){*form, is_packed ? NULL : sha256};
            if (is_packed && sha256)
                check_packed(folder, (struct listed_file){*form, sha256}, complaints);
        }
    }
    listing_check(&(struct listing){folder, files, count, name}, collect, complaints);
    for (size_t i = 0; i <= seal->count; i++)
        forms_free(&forms[i]);
    free(forms);
    free(files);
}

char *seal_open(struct seal *seal, const char *folder, const char *name, bool by_bytes)
{
    *seal = (struct seal){0};
    char *problem = read_list(seal, folder, name);

    if (problem)
        return problem;
    struct text_builder builder;
    struct complaints complaints = {text_begin(&builder), 0};

    fprintf(complaints.out, "in %s, ", folder);
    check_files(seal, folder, name, by_bytes, &complaints);
    if (complaints.count > MOST_COMPLAINTS)
        fprintf(complaints.out, "; and %zu more", complaints.count - MOST_COMPLAINTS);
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
    struct forms forms = forms_of(folder, RECORDING_SEAL);
    struct seal seal = {0};
    char *fault = forms.count ? seal_open(&seal, folder, RECORDING_SEAL, true) : NULL;
    char *problem = fault ? must_format("%s; record again, or delete %s/%s if that is meant", fault,
                                        folder, forms.names[0])
                          : NULL;

    seal_close(&seal);
    free(fault);
    forms_free(&forms);
    return problem;
}
