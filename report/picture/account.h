/* report/picture/account.h: what the terminal would be told of one process, so that every format
 * says the same. */
#pragma once

#include "report/json.h"
#include "report/render/layout.h"
#include "report/render/render.h"

struct account {
    struct ruling ruling; /* of that process alone; it borrows, and is not freed */
    struct items items;
    char *headline; /* the first of the items, with its heading */
};

struct account account_of(const struct ruling *ruling, uint32_t process);
void account_free(struct account *account);

/* For the caller to free. */
char *ruling_text(const struct ruling *ruling);

/* The lead, and then the others by rank. */
static inline uint32_t nth_process(const struct ruling *ruling, uint32_t n)
{
    return n == 0 ? ruling->lead : n - (n <= ruling->lead);
}

/* A string with its control characters and broken UTF-8 spelled out, or null. */
cJSON *shown_json(const char *text);
