/* report/picture/account.h: what the terminal would be told of one process, so that every format
 * says the same. */
#pragma once

#include "report/json.h"
#include "report/picture/story.h"
#include "report/render/layout.h"
#include "report/render/render.h"

struct account {
    struct ruling ruling; /* of that process alone; it borrows, and is not freed */
    enum outcome outcome; /* as it is told */
    cJSON *probe_effect;  /* the finding that stands in for the ruling's, or NULL */
    struct items items;
    char *headline; /* the first of the items, with its heading */
};

struct account account_of(struct story story, uint32_t process);
void account_free(struct account *account);

/* Each for the caller to free. */
char *account_text(const struct account *account);
cJSON *account_json(const struct account *account);
char *story_text(struct story story);
cJSON *ruling_json(const struct ruling *ruling);

enum outcome story_outcome(struct story story);

/* The lead, and then the others by rank. */
static inline uint32_t nth_process(const struct ruling *ruling, uint32_t n)
{
    return n == 0 ? ruling->lead : n - (n <= ruling->lead);
}

/* A string with its control characters and broken UTF-8 spelled out, or null. */
cJSON *shown_json(const char *text);
