/* report/doctor/checkup.h: what the doctor's checks share. */
#pragma once

#include "manifest/manifest.h"

/* With a warning, recordings work but tell less. */
enum health { HEALTH_OK, HEALTH_SKIPPED, HEALTH_WARNING, HEALTH_PROBLEM, HEALTH_COUNT };

enum topic { TOPIC_FILES, TOPIC_DRIVER, TOPIC_GPU, TOPIC_CUPTI, TOPIC_PYTORCH, TOPIC_TRIAL };
enum { TOPIC_COUNT = TOPIC_TRIAL + 1 };

struct result {
    enum topic topic;
    enum health health;
    char *text;
    char *fix; /* may be NULL */
};

struct checkup {
    char *home;
    char *scratch;
    const char *python; /* as the user named it, or NULL */
    double time_limit;  /* for each program */

    struct manifest manifest;
    int gpu;     /* the first that can be probed, or -1 */
    char *cupti; /* its best state in any recording; NULL before one */

    struct result *results;
    size_t result_count;
};

/* Takes over `text`, and copies `fix`. */
void checkup_note(struct checkup *checkup, enum topic topic, enum health health, char *text,
                  const char *fix);

/* A file of the scratch folder, for the caller to free. */
char *checkup_file(const struct checkup *checkup, const char *name, const char *suffix);

struct examined_run {
    const char *name; /* its report is NAME.json in the scratch folder */
    const char *title;
    const char *level;
    char *const *words;
    int exit_status; /* set if it ended by itself with one */
};

/* Runs a program under the shim. If it fails, gives why and its last words, for the caller to free.
 */
char *checkup_record(struct checkup *checkup, struct examined_run *run);

/* Reads the run's report, which then goes to json_source_free, and heeds its word on CUPTI. Gives
 * its records, or NULL. */
const cJSON *checkup_records(struct checkup *checkup, const char *name, struct json_source *source);

/* A member's text or number; "" or 0 if there is none. */
const char *text_at(const cJSON *object, const char *key);
int number_at(const cJSON *object, const char *key);

/* The first two give whether later checks can run. */
bool check_files(struct checkup *checkup);
bool check_driver_and_gpus(struct checkup *checkup);
void check_trial(struct checkup *checkup);
void check_pytorch(struct checkup *checkup);
void check_cupti(struct checkup *checkup);
