/* report/gate/form.h: reads checked values out of a JSON file that users keep. The source holds the
 * first complaint, and each function then gives a harmless value. */
#pragma once

#include "report/json_source.h"
#include "report/read/fields.h"

static inline bool form_is_good(const struct json_source *source)
{
    return !source->problem[0];
}

/* Requires an object with a `schema` from 1 to `newest`, and none but `keys`. */
bool form_open(struct json_source *source, const char *what, unsigned newest, const char *keys);

/* NULL if it is absent. */
const cJSON *form_require(struct json_source *source, const cJSON *object, const char *key);

/* These take an object's member, and give NULL or `fallback` for NULL. A text is not blank. */
const char *form_text(struct json_source *source, const cJSON *item);
double form_number(struct json_source *source, const cJSON *item, double least, double most,
                   double fallback);
uint64_t form_count(struct json_source *source, const cJSON *item, uint64_t least, uint64_t most);
bool form_flag(struct json_source *source, const cJSON *item, bool fallback);
const cJSON *form_list(struct json_source *source, const cJSON *item);

/* An object with any keys, each of them once. */
const cJSON *form_table(struct json_source *source, const cJSON *item);

/* "suite.json line 3: ...", for the caller to free; NULL if there is no complaint. */
char *form_problem(const struct json_source *source, const char *path);
