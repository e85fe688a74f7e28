#include "report/doctor/checkup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "report/gate/files.h"
#include "report/gate/recording.h"
#include "report/read/alloc.h"

void checkup_note(struct checkup *checkup, enum topic topic, enum health health, char *text,
                  const char *fix)
{
    struct result *result = APPEND(checkup->results, checkup->result_count);

    *result = (struct result){topic, health, .fix = fix ? must_format("%s", fix) : NULL};
    result->text = text;
}

char *checkup_file(const struct checkup *checkup, const char *name, const char *suffix)
{
    return must_format("%s/%s%s", checkup->scratch, name, suffix);
}

/* Takes over `problem`. */
static char *add_last_line(char *problem, const char *log)
{
    char *lines = read_last_lines(log);
    size_t length = strlen(lines);

    while (length && lines[length - 1] == '\n')
        lines[--length] = '\0';
    const char *newline = strrchr(lines, '\n');
    char *whole = must_format("%s%s%s", problem, length ? ": " : "", newline ? newline + 1 : lines);

    free(lines);
    free(problem);
    return whole;
}

char *checkup_record(struct checkup *checkup, struct examined_run *run)
{
    char *output = checkup_file(checkup, run->name, ".json");
    char *log = checkup_file(checkup, run->name, ".log");
    struct recording recording = {
        .title = run->title,
        .label = "",
        .words = run->words,
        .output = output,
        .level = run->level,
        .log = log,
    };
    char *problem =
        record(&recording, &(struct recording_options){.time_limit = checkup->time_limit});

    run->exit_status = WIFEXITED(recording.status) ? WEXITSTATUS(recording.status) : 0;
    if (problem)
        problem = add_last_line(problem, log);
    free(output);
    free(log);
    return problem;
}

const char *text_at(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));

    return text ? text : "";
}

int number_at(const cJSON *object, const char *key)
{
    const cJSON *number = cJSON_GetObjectItemCaseSensitive(object, key);

    return cJSON_IsNumber(number) ? number->valueint : 0;
}

const cJSON *checkup_records(struct checkup *checkup, const char *name, struct json_source *source)
{
    char *path = checkup_file(checkup, name, ".json");
    const cJSON *record;

    json_source_read(path, source);
    free(path);
    const cJSON *records = cJSON_GetObjectItemCaseSensitive(source->root, "records");

    /* PyTorch brings a CUPTI of its own, which the trial may not find. */
    cJSON_ArrayForEach(record, records)
    {
        if (strcmp(text_at(record, "t"), "cupti") != 0 ||
            (checkup->cupti && strcmp(checkup->cupti, "absent") != 0))
            continue;
        free(checkup->cupti);
        checkup->cupti = must_format("%s", text_at(record, "state"));
    }
    return records;
}
