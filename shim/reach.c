#include "shim/reach.h"

#include <stdlib.h>

#include "shim/recorder.h"

/* Most programs have none, and a machine's GPUs make a few dozen. */
struct link {
    CUcontext from;
    CUcontext to;
    struct link *next;
};

static struct link *greens;
static struct link *peers;
static struct link *closings;

static void add_link(struct link **list, CUcontext from, CUcontext to)
{
    struct link *link = malloc(sizeof *link);

    if (!link) {
        recorder_stop(OUT_OF_MEMORY);
        return;
    }
    *link = (struct link){from, to, *list};
    *list = link;
}

/* NULL stands for any context. */
static struct link **find_link(struct link **list, CUcontext from, CUcontext to)
{
    while (*list && ((from && (*list)->from != from) || (to && (*list)->to != to)))
        list = &(*list)->next;
    return list;
}

static bool remove_link(struct link **list, CUcontext from, CUcontext to)
{
    struct link **place = find_link(list, from, to);
    struct link *link = *place;
    bool found = link != NULL;

    if (found)
        *place = link->next;
    free(link);
    return found;
}

void reach_set_primary(CUcontext green, CUcontext primary)
{
    remove_link(&greens, green, NULL);
    if (primary)
        add_link(&greens, green, primary);
}

CUcontext reach_owner(CUcontext context)
{
    const struct link *link = context ? *find_link(&greens, context, NULL) : NULL;

    return link ? link->to : context;
}

bool reach_set_peer(CUcontext reader, CUcontext owner, bool enabled)
{
    bool was_enabled = remove_link(&peers, reach_owner(reader), reach_owner(owner));

    if (enabled)
        add_link(&peers, reach_owner(reader), reach_owner(owner));
    return was_enabled;
}

bool reach_is_peer(CUcontext reader, CUcontext owner)
{
    return reader && owner && *find_link(&peers, reach_owner(reader), owner);
}

void reach_set_closing(CUcontext context, bool closing)
{
    if (closing)
        add_link(&closings, context, NULL);
    else
        remove_link(&closings, context, NULL);
}

bool reach_is_closing(CUcontext context)
{
    return context && *find_link(&closings, context, NULL);
}

void reach_forget(CUcontext context)
{
    while (remove_link(&peers, context, NULL) || remove_link(&peers, NULL, context) ||
           remove_link(&greens, context, NULL))
        continue;
}
