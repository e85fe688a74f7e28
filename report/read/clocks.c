#include "report/read/clocks.h"

#include <stdlib.h>

#include "report/read/alloc.h"

struct tick {
    uint64_t time;
    uint32_t context;
    uint32_t launch;
    bool is_entry;
};

static int by_context_and_time(const void *left, const void *right)
{
    const struct tick *a = left;
    const struct tick *b = right;

    if (a->context != b->context)
        return order_of(a->context, b->context);
    return a->time != b->time ? order_of(a->time, b->time) : a->is_entry - b->is_entry;
}

/* That is the usual case, and needs no sorting. */
static bool run_one_by_one(const struct run *run)
{
    struct index_map latest = {0}; /* by context: a launch plus 1 */
    bool in_turn = true;

    for (uint32_t i = 0; in_turn && i < run->launch_count; i++) {
        const struct launch *launch = &run->launches[i];

        if (launch->clock.begin >= launch->clock.end)
            continue;
        uint32_t *last = index_map_at(&latest, launch->context);

        in_turn = !*last || run->launches[*last - 1].clock.end <= launch->clock.begin;
        *last = i + 1;
    }
    index_map_free(&latest);
    return in_turn;
}

void clocks_sweep(const struct run *run,
                  void (*visit)(uint32_t entering, const uint32_t *running, uint32_t running_count,
                                void *closure),
                  void *closure)
{
    if (run_one_by_one(run))
        return;
    struct tick *ticks = store_alloc(run->launch_count, 2 * sizeof *ticks);
    uint32_t *running = store_alloc(run->launch_count, sizeof *running);
    uint32_t *places = store_alloc(run->launch_count, sizeof *places);
    uint32_t running_count = 0;
    size_t tick_count = 0;

    for (uint32_t i = 0; i < run->launch_count; i++) {
        const struct launch *launch = &run->launches[i];

        if (launch->clock.begin >= launch->clock.end)
            continue;
        ticks[tick_count++] = (struct tick){launch->clock.begin, launch->context, i, true};
        ticks[tick_count++] = (struct tick){launch->clock.end, launch->context, i, false};
    }
    qsort(ticks, tick_count, sizeof *ticks, by_context_and_time);
    for (size_t i = 0; i < tick_count; i++) {
        uint32_t launch = ticks[i].launch;

        if (ticks[i].is_entry) {
            if (running_count)
                visit(launch, running, running_count, closure);
            places[launch] = running_count;
            running[running_count++] = launch;
        } else {
            uint32_t moved = running[--running_count];

            places[moved] = places[launch];
            running[places[moved]] = moved;
        }
    }
    store_free(ticks);
    store_free(running);
    store_free(places);
}

/* Where several are running, they have been marked already. */
static void mark(uint32_t entering, const uint32_t *running, uint32_t running_count, void *closure)
{
    struct run *run = closure;

    (void)running_count;
    run->launches[entering].overlapped = run->launches[running[0]].overlapped = true;
}

void clocks_mark_overlaps(struct run *run)
{
    clocks_sweep(run, mark, run);
}
