#include "report/judge/readings.h"

#include <math.h>
#include <stdlib.h>

#include "report/judge/examine.h"
#include "report/read/alloc.h"

double comparison_error(const struct comparison *comparison)
{
    bool by_degree = dtype_is_float(comparison->dtype) && !comparison->missing;

    if (comparison->agreement <= SAME_BITS)
        return 0;
    return by_degree || comparison->agreement != DIFFERENT ? comparison->error.scaled : INFINITY;
}

struct reading reading_of(const struct turn *turn)
{
    struct reading reading = {
        .replay = turn->pair.eager->partner,
        .check = turn_check(turn),
        .examined = true,
    };

    for (uint32_t r = 0; r < region_count(turn->pair.eager); r++) {
        const struct comparison *comparison = &turn->outputs[r].comparison;
        float error = (float)comparison_error(comparison);
        bool wrong = comparison->agreement == DIFFERENT;

        if (wrong != (reading.agreement == DIFFERENT) ? wrong : error > reading.error)
            reading.error = error;
        reading.agreement = (uint8_t)larger(reading.agreement, comparison->agreement);
    }
    return reading;
}

void readings_keep(const struct examination *examination, struct reading **kept)
{
    if (!*kept)
        *kept = must_alloc(examination->survival.runs.replay->op_count, sizeof **kept);
    for (uint32_t i = 0; i < examination->examined - examination->first; i++)
        if (examination->readings[i].examined && examination->readings[i].replay != NO_OP)
            (*kept)[examination->readings[i].replay] = examination->readings[i];
}

/* How a difference is reached from the root. */
struct approach {
    uint32_t length; /* in hops; 0 if it is not reached */
    uint32_t from;
};

static struct approach shortest_approach(const struct trail *trail,
                                         const struct approach *approaches, uint32_t index)
{
    const struct difference *difference = &trail->differences[index];
    struct approach best = {0};

    for (uint32_t s = 0; s < difference->source_count; s++) {
        const struct link *link = &trail->sources[difference->first_source + s];
        uint32_t length = approaches[link->difference].length;

        if (link->carries && length && (!best.length || length + 1 < best.length))
            best = (struct approach){length + 1, link->difference};
    }
    return best;
}

static void set_hop(struct path *path, uint32_t position, uint32_t op)
{
    if (position < MOST_HOPS - LAST_HOPS)
        path->hops[position] = op;
    else if (position >= MOST_HOPS - LAST_HOPS + path->left_out)
        path->hops[position - path->left_out] = op;
}

struct path path_of(const struct trail *trail, struct survivor survivor)
{
    const struct difference *differences = trail->differences;
    struct approach *approaches = must_alloc(trail->count, sizeof *approaches);
    /* One that counts with no later event is followed as far as it goes. */
    bool has_end = survivor.end_op > differences[survivor.root].op;
    uint32_t last = survivor.root;
    struct path path = {0};

    approaches[last].length = 1;
    for (uint32_t i = last + 1;
         i < trail->count && (differences[i].op <= survivor.end_op ||
                              (!has_end && survivor.consequence != CONSEQUENCE_HOST_READ));
         i++) {
        approaches[i] = shortest_approach(trail, approaches, i);
        if (!approaches[i].length)
            continue;
        path.reached += differences[i].op != differences[last].op;
        last = i;
    }
    path.last_is_untraced = has_end && differences[last].op != survivor.end_op;
    uint32_t length = approaches[last].length + path.last_is_untraced;

    path.hop_count = (uint32_t)smaller(length, MOST_HOPS);
    path.left_out = length - path.hop_count;
    if (path.last_is_untraced)
        set_hop(&path, --length, survivor.end_op);
    for (uint32_t i = last; length > 0; i = approaches[i].from)
        set_hop(&path, --length, differences[i].op);
    free(approaches);
    return path;
}
