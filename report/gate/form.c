#include "report/gate/form.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/read/alloc.h"

static const char *key_of(const cJSON *item)
{
    return item->string ? item->string : "an item";
}

bool form_open(struct json_source *source, const char *what, unsigned newest, const char *keys)
{
    if (!source->root)
        return false;
    /* First, since a newer file may well have other keys. */
    uint64_t schema =
        cJSON_IsObject(source->root)
            ? form_count(source, form_require(source, source->root, "schema"), 1, UINT32_MAX)
            : 0;

    if (schema > newest)
        return json_source_refuse(source, member(source->root, "schema"),
                                  "its schema is %" PRIu64 ", and this phasediff reads up to %u; "
                                  "upgrade phaseshim",
                                  schema, newest);
    return json_source_check_keys(source, source->root, what, keys) && form_is_good(source);
}

const cJSON *form_require(struct json_source *source, const cJSON *object, const char *key)
{
    const cJSON *item = member(object, key);

    if (!item && object)
        json_source_refuse(source, object, "\"%s\" is missing", key);
    return item;
}

const char *form_text(struct json_source *source, const cJSON *item)
{
    const char *text = cJSON_GetStringValue(item);

    if (!item || (text && text[strspn(text, " \t\r\n")]))
        return text;
    json_source_refuse(source, item, "\"%s\" %s", key_of(item),
                       text ? "is empty" : "must be a text in quotes");
    return NULL;
}

double form_number(struct json_source *source, const cJSON *item, double least, double most,
                   double fallback)
{
    if (!item)
        return fallback;
    if (cJSON_IsNumber(item) && item->valuedouble >= least && item->valuedouble <= most)
        return item->valuedouble;
    if (most < DBL_MAX)
        json_source_refuse(source, item, "\"%s\" must be a number from %g to %g", key_of(item),
                           least, most);
    else
        json_source_refuse(source, item, "\"%s\" must be a number from %g", key_of(item), least);
    return fallback;
}

uint64_t form_count(struct json_source *source, const cJSON *item, uint64_t least, uint64_t most)
{
    double number = cJSON_GetNumberValue(item);

    if (number >= (double)least && number <= (double)most && number == floor(number))
        return (uint64_t)number;
    if (item && most < UINT32_MAX)
        json_source_refuse(source, item,
                           "\"%s\" must be a whole number from %" PRIu64 " to %" PRIu64,
                           key_of(item), least, most);
    else if (item)
        json_source_refuse(source, item, "\"%s\" must be a whole number from %" PRIu64,
                           key_of(item), least);
    return 0;
}

bool form_flag(struct json_source *source, const cJSON *item, bool fallback)
{
    if (item && !cJSON_IsBool(item))
        json_source_refuse(source, item, "\"%s\" must be true or false", key_of(item));
    return cJSON_IsBool(item) ? cJSON_IsTrue(item) : fallback;
}

const cJSON *form_list(struct json_source *source, const cJSON *item)
{
    if (!item || cJSON_IsArray(item))
        return item;
    json_source_refuse(source, item, "\"%s\" must be a list in [ ]", key_of(item));
    return NULL;
}

const cJSON *form_table(struct json_source *source, const cJSON *item)
{
    if (item && !cJSON_IsObject(item)) {
        json_source_refuse(source, item, "\"%s\" must be an object in { }", key_of(item));
        return NULL;
    }
    for (const cJSON *each = item ? item->child : NULL; each; each = each->next)
        if (member(item, each->string) != each)
            json_source_refuse(source, each, "\"%.80s\" is given twice", each->string);
    return item;
}

char *form_problem(const struct json_source *source, const char *path)
{
    if (form_is_good(source))
        return NULL;
    if (source->problem_line)
        return must_format("%s line %u: %s", path, source->problem_line, source->problem);
    return must_format("%s: %s", path, source->problem);
}
