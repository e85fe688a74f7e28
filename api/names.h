/* api/names.h: a checker's names for its callers and its phases. Safe from any thread. A name that
 * was handed out lives until names_free. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct names {
    pthread_mutex_t lock;
    uint32_t count;
    struct name {
        int32_t number;
        char *text;
    } * *items;
    void *by_text;
};

#define NO_NAMES ((struct names){.lock = PTHREAD_MUTEX_INITIALIZER})

/* The text's number, counted from 1 as texts are first seen. 0 when out of memory. */
uint32_t names_number(struct names *names, const char *text);

/* False when out of memory. */
bool names_set(struct names *names, int32_t number, const char *text);

/* The latest, or NULL. */
const char *names_text(struct names *names, int32_t number);

void names_free(struct names *names);
