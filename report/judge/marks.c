#include "report/judge/marks.h"

/* A cache gains a mark at every step; a cap keeps the time linear. */
enum { MARKS_PER_OWNER = 64 };

struct mark_list *marks_of(const struct marks *marks, uint32_t owner)
{
    uint32_t found = index_map_get(&marks->by_owner, owner);

    return found ? &marks->lists[found - 1] : NULL;
}

void marks_free(struct marks *marks)
{
    pool_free(&marks->items);
    store_free(marks->lists);
    index_map_free(&marks->by_owner);
}

void marks_overwrite(struct marks *marks, uint32_t owner, struct span span, bool whole)
{
    struct mark_list *list = marks_of(marks, owner);
    uint32_t kept = 0;

    if (!list)
        return;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct mark *mark = &list->items[i];
        bool covered = mark->span.begin >= span.begin && mark->span.end <= span.end;

        if (!covered || (mark->checkable && !whole))
            list->items[kept++] = *mark;
    }
    list->count = kept;
}

/* Noise is merged into a later mark of noise; only a list of differences alone loses one. */
static void make_room(struct mark_list *list)
{
    struct mark *victim = NULL;
    struct mark *heir = NULL;

    for (uint32_t i = 0; i < list->count && !heir; i++)
        if (list->items[i].difference == NO_DIFFERENCE)
            *(victim ? &heir : &victim) = &list->items[i];
    if (heir) {
        heir->noise = noise_merge(heir->noise, victim->noise);
        heir->span = (struct span){smaller(heir->span.begin, victim->span.begin),
                                   larger(heir->span.end, victim->span.end)};
    } else {
        victim = victim == list->items ? victim + 1 : list->items;
    }
    list->count--;
    memmove(victim, victim + 1, (size_t)(list->items + list->count - victim) * sizeof *victim);
}

static void enlarge(struct marks *marks, struct mark_list *list)
{
    const struct mark *old = list->items;

    list->capacity = (uint32_t)larger(1, 2 * list->capacity);
    list->items = pool_alloc(&marks->items, list->capacity, sizeof *list->items);
    if (old)
        memcpy(list->items, old, list->count * sizeof *old);
}

void marks_add(struct marks *marks, uint32_t owner, struct mark mark)
{
    if (mark.difference == NO_DIFFERENCE && mark.noise.scaled == 0 && !mark.noise.blind)
        return;
    struct mark_list *list = marks_of(marks, owner);

    if (!list) {
        list = STORE_APPEND(marks->lists, marks->list_count);
        *index_map_at(&marks->by_owner, owner) = marks->list_count;
    }
    if (list->count == MARKS_PER_OWNER)
        make_room(list);
    if (list->count == list->capacity)
        enlarge(marks, list);
    list->items[list->count++] = mark;
}
