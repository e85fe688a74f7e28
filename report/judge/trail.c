#include "report/judge/trail.h"

#include <stdlib.h>

#include "report/read/alloc.h"

void trail_note_habit(struct trail *trail, uint64_t habit, uint32_t difference)
{
    uint32_t *first = index_map_at(&trail->first_of_habit, habit);

    if (difference == NO_DIFFERENCE)
        *index_map_at(&trail->agreed, habit) = 1;
    if (!*first)
        *first = difference == NO_DIFFERENCE ? NO_DIFFERENCE : difference + 1;
}

/* Sources always come earlier, so one pass from the end carries a flag all the way back. */
void trail_spread_back(struct trail *trail)
{
    for (uint32_t i = trail->count; i-- > 0;) {
        const struct difference *difference = &trail->differences[i];

        for (uint32_t s = 0; s < difference->source_count; s++) {
            const struct link *link = &trail->sources[difference->first_source + s];
            struct difference *source = &trail->differences[link->difference];

            source->healed |= difference->healed && link->direct;
            source->buried |= difference->buried && link->direct && link->carries;
            source->read |=
                difference->read && link->carries && difference->kind == DIFFERENCE_RELAYED;
        }
    }
}

/* Partial sums and the like differ from the first step on and do no harm. A bug may flow through
 * them, but they are not where it began. */
static bool is_habitual(const struct trail *trail, const struct run *eager,
                        const struct difference *difference, uint64_t step)
{
    uint32_t first = index_map_get(&trail->first_of_habit, difference->habit);

    return first && first != NO_DIFFERENCE && trail->differences[first - 1].healed &&
           eager->ops[trail->differences[first - 1].op].step < step;
}

/* A copy to the host has no padding, so it settles a doubt about the output that it copies. */
static bool host_confirms(const struct trail *trail, const struct run *eager, uint32_t end,
                          uint32_t source)
{
    const struct difference *read = &trail->differences[end];

    for (uint32_t s = 0; op_kind(&eager->ops[read->op]) == OP_DOWNLOAD && s < read->source_count;
         s++)
        if (trail->sources[read->first_source + s].difference == source)
            return true;
    return false;
}

struct root trail_find_root(struct trail *trail, const struct run *eager, uint32_t end)
{
    bool *reached = must_alloc(end + 1, sizeof *reached);
    uint64_t step = eager->ops[trail->differences[end].op].step;
    struct root root = {NO_DIFFERENCE, false, false};

    trail_spread_back(trail);
    reached[end] = true;
    for (uint32_t i = end + 1; i-- > 0;) {
        const struct difference *difference = &trail->differences[i];
        enum doubt doubt = difference->comparison.doubt;
        bool may_be_foreign =
            doubt == DOUBT_CONCURRENT || doubt == DOUBT_NEIGHBOUR ||
            (doubt == DOUBT_CHUNK_EDGE && difference->circumstances.other_algorithm &&
             !host_confirms(trail, eager, end, i));

        if (!reached[i])
            continue;
        for (uint32_t s = 0; s < difference->source_count; s++) {
            const struct link *link = &trail->sources[difference->first_source + s];

            reached[link->difference] |= link->carries;
        }
        if (difference->kind == DIFFERENCE_RELAYED ||
            (i != end && (may_be_foreign || is_habitual(trail, eager, difference, step))))
            continue;
        root.difference = i;
        root.certain |= difference->kind == DIFFERENCE_SEEN && doubt == DOUBT_NONE;
        root.alarming |= difference->can_alarm;
    }
    free(reached);
    return root;
}

uint32_t trail_first_unhealed(struct trail *trail, const struct run *eager, uint64_t step)
{
    trail_spread_back(trail);
    for (uint32_t i = 0; i < trail->count; i++) {
        const struct difference *difference = &trail->differences[i];

        if (difference->can_alarm && difference->read && !difference->healed &&
            !is_habitual(trail, eager, difference, step))
            return i;
    }
    return NO_DIFFERENCE;
}

uint32_t trail_first_buried(struct trail *trail)
{
    trail_spread_back(trail);
    for (uint32_t i = 0; i < trail->count; i++) {
        const struct difference *difference = &trail->differences[i];

        if (difference->can_alarm && difference->is_jump && difference->buried &&
            index_map_get(&trail->agreed, difference->habit))
            return i;
    }
    return NO_DIFFERENCE;
}

void trail_free(struct trail *trail)
{
    store_free(trail->differences);
    store_free(trail->sources);
    index_map_free(&trail->exact);
    index_map_free(&trail->agreed);
    index_map_free(&trail->first_of_habit);
}
