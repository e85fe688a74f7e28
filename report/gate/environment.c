#include "report/gate/environment.h"

#include <stdlib.h>

#include "report/gate/canonical.h"
#include "report/gate/members.h"
#include "report/read/document.h"

/* `sets` has an object for each name, whose keys are its values. Takes over `value`. */
static void note(cJSON *sets, const char *name, char *value)
{
    cJSON *set = cJSON_GetObjectItemCaseSensitive(sets, name);

    if (value[strspn(value, " \t\r\n")])
        set_member(set ? set : set_member(sets, name, cJSON_CreateObject()), value,
                   cJSON_CreateTrue());
    free(value);
}

/* By its bare name, so that moving an installation changes nothing. */
static void note_library(cJSON *sets, const cJSON *library)
{
    const char *path = text_at(library, "path");
    const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    char *name = must_format("%.*s", (int)strcspn(file, "."), file);
    const char *version = text_at(library, "version");

    note(sets, name, must_format("%s", *version ? version : "loaded"));
    free(name);
}

static void visit(const cJSON *record, size_t offset, void *sets)
{
    (void)offset;
    if (strcmp(text_at(record, "t"), "device") == 0)
        note(sets, "GPU",
             must_format("%s (sm_%.0f)", text_at(record, "name"), number_at(record, "sm")));
    if (strcmp(text_at(record, "t"), "libraries") == 0)
        foreach (library, member(record, "loaded"))
            note_library(sets, library);
}

static bool skips(const char *line, size_t length, void *sets)
{
    (void)sets;
    return !memmem(line, length, "\"sm\"", strlen("\"sm\"")) &&
           !memmem(line, length, "\"libraries\"", strlen("\"libraries\""));
}

static void note_header(cJSON *sets, const cJSON *run)
{
    int driver = (int)number_at(run, "driver");

    note(sets, "driver", must_format("CUDA %d.%d", driver / 1000, driver % 1000 / 10));
    note(sets, "Linux", must_format("%s", text_at(run, "os")));
    note(sets, "phaseshim", must_format("%s", text_at(run, "phaseshim")));
    foreach (setting, member(run, "settings")) {
        char *name = must_format("setting %s", setting->string);

        note(sets, name,
             cJSON_IsString(setting) ? must_format("%s", setting->valuestring)
                                     : must_format("%.15g", cJSON_GetNumberValue(setting)));
        free(name);
    }
}

static void note_report(cJSON *sets, const char *path)
{
    struct text_window window = text_window_open(path);
    struct document document = document_read(&window, (struct visitor){visit, skips, sets});

    note_header(sets, member(document.header, "run"));
    cJSON_Delete(document.header);
    text_window_close(&window);
}

cJSON *environment_of(const struct folder *folder)
{
    cJSON *sets = cJSON_CreateObject();
    cJSON *environment = cJSON_CreateObject();

    for (uint32_t i = 0; i < folder->run_count; i++)
        note_report(sets, folder->runs[i].path);
    sort_keys(sets);
    foreach (set, sets) {
        struct text_builder builder;
        FILE *out = text_begin(&builder);

        foreach (value, set)
            fprintf(out, "%s%s", value->string, value->next ? ", " : "");
        char *text = text_end(&builder);

        set_member(environment, set->string, json_text(text));
        free(text);
    }
    cJSON_Delete(sets);
    return environment;
}
