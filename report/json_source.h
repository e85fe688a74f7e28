/* report/json_source.h: a JSON file that a person wrote. It may be compressed, and have a byte
 * order mark, CRLF and comments. Every complaint about it has a line. */
#pragma once

#include <cJSON.h>
#include <stdbool.h>

struct json_source {
    char *text; /* with its comments blanked out */
    cJSON *root;
    struct json_place *places;
    size_t place_count;

    /* The first complaint. Its line is 0 if it is about the whole file. */
    char problem[400];
    unsigned problem_line;
};

/* Each gives false once there is a complaint. Either way the source goes to json_source_free. */
bool json_source_read(const char *path, struct json_source *source);
bool json_source_take(int fd, struct json_source *source); /* closes it */
bool json_source_parse(const char *text, size_t size, struct json_source *source);
void json_source_free(struct json_source *source);

/* From 1; that of its key for an object's member. */
unsigned json_source_line(const struct json_source *source, const cJSON *item);

/* Always gives false. */
bool json_source_refuse(struct json_source *source, const cJSON *item, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Requires an object that has each key once, and none but `keys`, which a space separates. `what`
 * names it, as in "a machine". */
bool json_source_check_keys(struct json_source *source, const cJSON *item, const char *what,
                            const char *keys);
