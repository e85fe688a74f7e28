#include "report/picture/schedule.h"

#include "report/read/alloc.h"

enum { SLOT_NANOSECONDS = 1000 };

static struct slot nth_slot(uint64_t n)
{
    return (struct slot){.time = {n * SLOT_NANOSECONDS, (n + 1) * SLOT_NANOSECONDS}};
}

/* From the first kernel on, since two processes' clocks have nothing in common. */
static struct schedule schedule_of(const struct run *run)
{
    struct schedule schedule = {.slots = must_alloc(run->op_count, sizeof *schedule.slots)};
    uint64_t first = UINT64_MAX;
    uint64_t last_end = 0;

    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct device_time *time = op_device_time(run, &run->ops[i]);

        first = time ? smaller(first, time->start) : first;
        schedule.is_timed |= time != NULL;
    }
    for (uint32_t i = 0; i < run->op_count; i++) {
        const struct device_time *time = op_device_time(run, &run->ops[i]);

        if (time)
            schedule.slots[i].time = (struct span){time->start - first, time->end - first};
        else if (schedule.is_timed) /* Perfetto would nest points of one time, to a limited depth */
            schedule.slots[i] = (struct slot){{last_end + 1, last_end + 1}, true};
        else
            schedule.slots[i] = nth_slot(i);
        last_end = schedule.slots[i].time.end;
    }
    return schedule;
}

static void line_up(struct runs runs, struct slot *eager, struct slot *replay)
{
    uint32_t next_eager = 0;
    uint64_t next_slot = 0;

    for (uint32_t i = 0; i < runs.replay->op_count; i++) {
        uint32_t partner = runs.replay->ops[i].partner;

        for (; partner != NO_OP && next_eager < partner; next_eager++)
            eager[next_eager] = nth_slot(next_slot++);
        if (partner == next_eager)
            eager[next_eager++] = nth_slot(next_slot);
        replay[i] = nth_slot(next_slot++);
    }
    for (; next_eager < runs.eager->op_count; next_eager++)
        eager[next_eager] = nth_slot(next_slot++);
}

void schedule_runs(struct runs runs, struct schedule *eager, struct schedule *replay)
{
    *replay = schedule_of(runs.replay);
    *eager = is_alone(runs) ? (struct schedule){0} : schedule_of(runs.eager);
    if (!is_alone(runs) && !eager->is_timed && !replay->is_timed)
        line_up(runs, eager->slots, replay->slots);
}
