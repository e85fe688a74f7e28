#include "api/names.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static struct name *append(struct names *names, int32_t number, const char *text)
{
    struct name **items = realloc(names->items, (names->count + 1) * sizeof(struct name *));
    struct name *name = items ? malloc(sizeof *name + strlen(text) + 1) : NULL;

    names->items = items ? items : names->items;
    if (!name)
        return NULL;
    *name = (struct name){number, memcpy(name + 1, text, strlen(text) + 1)};
    return items[names->count++] = name;
}

uint32_t names_number(struct names *names, const char *text)
{
    pthread_mutex_lock(&names->lock);
    struct name **found = tfind(&(struct name){.text = (char *)text}, &names->by_text, by_text);

    if (!found) {
        struct name *added = append(names, (int32_t)names->count + 1, text);

        found = added ? tsearch(added, &names->by_text, by_text) : NULL;
        if (added && !found)
            free(names->items[--names->count]);
    }
    uint32_t number = found ? (uint32_t)(*found)->number : 0;

    pthread_mutex_unlock(&names->lock);
    return number;
}

static const char *latest(const struct names *names, int32_t number)
{
    for (uint32_t i = names->count; i-- > 0;)
        if (names->items[i]->number == number)
            return names->items[i]->text;
    return NULL;
}

bool names_set(struct names *names, int32_t number, const char *text)
{
    pthread_mutex_lock(&names->lock);
    const char *old = latest(names, number);
    bool stored = (old && strcmp(old, text) == 0) || append(names, number, text);

    pthread_mutex_unlock(&names->lock);
    return stored;
}

const char *names_text(struct names *names, int32_t number)
{
    pthread_mutex_lock(&names->lock);
    const char *text = latest(names, number);

    pthread_mutex_unlock(&names->lock);
    return text;
}

static void keep(void *item)
{
    (void)item;
}

void names_free(struct names *names)
{
    tdestroy(names->by_text, keep);
    for (uint32_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}
