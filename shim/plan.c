#include "shim/plan.h"

#include <stdlib.h>

#include "report/snapshot.h"
#include "shim/settings.h"

_Static_assert(2 * MAX_REGIONS <= PROBE_MANY_TASKS, "one probe serves two operations");

/* The largest regions that get values and digests. Downloads are what the program saw, so they
 * get digests at any size and values for longer. */
struct limits {
    uint64_t values;
    uint64_t download_values;
    uint64_t digests;
};

static atomic_bool graph_slots_in_use[PROBE_GRAPH_SLOTS];

static bool takes_snapshot(const struct region *region, enum phase phase)
{
    return region->access != (phase == PHASE_BEFORE ? ACCESS_WRITE : ACCESS_READ);
}

static uint32_t take_slot(uint64_t *frame_bytes, const struct region *region,
                          struct chunking chunking, bool values)
{
    struct snapshot snapshot = {values ? SNAPSHOT_VALUES : SNAPSHOT_DIGESTS, region->size, chunking,
                                NULL};
    uint64_t offset = *frame_bytes;

    *frame_bytes += (snapshot_bytes(&snapshot) + PROBE_SLOT_ALIGNMENT - 1) / PROBE_SLOT_ALIGNMENT *
                    PROBE_SLOT_ALIGNMENT;
    /* A frame too long for 32 bits is longer than any ring, and is never taken. */
    return (uint32_t)offset | (values ? SLOT_VALUES : 0);
}

static void lay_out_region(struct plan *plan, const struct region *region, bool download,
                           struct limits limits, struct region_plan *out)
{
    bool tiny = region->size <= TINY_REGION;
    bool rich = tiny || region->size <= (download ? limits.download_values : limits.values);

    if (!download && !rich && region->size > limits.digests)
        return;
    out->chunking = region_chunking(region);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (!takes_snapshot(region, phase))
            continue;
        out->slots[phase][LAYOUT_RICH] =
            take_slot(&plan->frame_bytes[LAYOUT_RICH], region, out->chunking, rich);
        out->slots[phase][LAYOUT_LEAN] =
            take_slot(&plan->frame_bytes[LAYOUT_LEAN], region, out->chunking, tiny);
    }
    plan->has_download |= download;
}

static void lay_out(struct plan *plan, struct place place, bool downloads_only,
                    struct limits limits)
{
    plan->frame_bytes[LAYOUT_RICH] = plan->frame_bytes[LAYOUT_LEAN] = FRAME_HEADER_BYTES;
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct work *work = plan->items[i].work;
        bool download = work && work->op.kind == OP_DOWNLOAD;

        if (!work || (downloads_only && !download) || (work->kernel && !work->kernel->selected))
            continue;
        for (uint32_t r = 0; r < work->op.region_count; r++) {
            const struct region *region = &work->op.regions[r];

            plan->items[i].regions[r] = (struct region_plan){0};
            if (region->size && memory_readable(place, region->address, region->size))
                lay_out_region(plan, region, download, limits, &plan->items[i].regions[r]);
        }
    }
}

static struct plan *allocate(struct work *const *works, uint32_t count)
{
    size_t regions = 0;

    for (uint32_t i = 0; i < count; i++)
        regions += works[i] ? works[i]->op.region_count : 0;
    struct plan *plan = calloc(1, sizeof *plan + count * sizeof *plan->items +
                                      regions * sizeof(struct region_plan));
    if (!plan)
        return NULL;

    struct region_plan *next = (struct region_plan *)&plan->items[count];
    plan->references = 1;
    plan->graph_slot = -1;
    plan->count = count;
    for (uint32_t i = 0; i < count; i++) {
        plan->items[i] = (struct plan_item){works[i] ? work_hold(works[i]) : NULL, next};
        next += works[i] ? works[i]->op.region_count : 0;
    }
    return plan;
}

struct plan *plan_create(struct work *const *works, uint32_t count, struct place place,
                         bool downloads_only)
{
    struct plan *plan = allocate(works, count);
    uint64_t frame_limit = settings.ring_bytes / 4;
    struct limits limits = {
        .values = settings.level == LEVEL_VALUES ? settings.values_bytes : 0,
        .download_values = settings.values_bytes ? frame_limit / 2 : 0,
        .digests = settings.digest_bytes,
    };

    while (plan) {
        lay_out(plan, place, downloads_only, limits);
        if (plan->frame_bytes[LAYOUT_LEAN] > frame_limit && limits.digests > TINY_REGION) {
            limits.digests /= 2;
            limits.values = smaller(limits.values, limits.digests);
        } else if (plan->frame_bytes[LAYOUT_RICH] > frame_limit && limits.values > TINY_REGION) {
            limits.values /= 2;
        } else {
            break;
        }
    }
    return plan;
}

struct plan *plan_hold(struct plan *plan)
{
    plan->references++;
    return plan;
}

void plan_release(struct plan *plan)
{
    if (!plan || --plan->references > 0)
        return;
    for (uint32_t i = 0; i < plan->count; i++)
        work_release(plan->items[i].work);
    if (plan->graph_slot >= 0)
        graph_slots_in_use[plan->graph_slot] = false;
    free(plan);
}

bool plan_claim_graph_slot(struct plan *plan)
{
    for (int slot = 0; slot < PROBE_GRAPH_SLOTS && plan->graph_slot < 0; slot++)
        if (!graph_slots_in_use[slot] && !atomic_exchange(&graph_slots_in_use[slot], true))
            plan->graph_slot = slot;
    return plan->graph_slot >= 0;
}

bool plan_is_empty(const struct plan *plan)
{
    return plan->frame_bytes[LAYOUT_LEAN] == FRAME_HEADER_BYTES;
}

static bool is_probed(const struct region_plan *region)
{
    return region->slots[PHASE_BEFORE][LAYOUT_LEAN] || region->slots[PHASE_AFTER][LAYOUT_LEAN];
}

static bool any_probed_region(const struct plan *plan,
                              bool (*accepts)(const struct region *, const void *),
                              const void *closure)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct plan_item *item = &plan->items[i];

        for (uint32_t r = 0; item->work && r < item->work->op.region_count; r++)
            if (is_probed(&item->regions[r]) && accepts(&item->work->op.regions[r], closure))
                return true;
    }
    return false;
}

static bool overlaps(const struct region *region, const void *closure)
{
    const struct range *range = closure;

    return spans_overlap(region->address, region->address + region->size, range->base,
                         range_end(*range));
}

bool plan_reads(const struct plan *plan, struct range range)
{
    return any_probed_region(plan, overlaps, &range);
}

static bool is_unreadable(const struct region *region, const void *place)
{
    return !memory_readable(*(const struct place *)place, region->address, region->size);
}

bool plan_is_readable(const struct plan *plan, struct place place)
{
    return !any_probed_region(plan, is_unreadable, &place);
}

/* As the ring fills, values go first, then digests, and downloads last. */
bool plan_take_frame(const struct plan *plan, struct ring *ring, bool values_wanted,
                     struct frame *frame, enum frame_layout *layout)
{
    bool lone_download = plan->has_download && plan->count == 1;
    uint64_t nearly_all = ring->size / 8 * 7;

    *layout = LAYOUT_RICH;
    if ((values_wanted || lone_download) &&
        ring_take(ring, plan->frame_bytes[LAYOUT_RICH], lone_download ? nearly_all : ring->size / 2,
                  frame))
        return true;
    *layout = LAYOUT_LEAN;
    return ring_take(ring, plan->frame_bytes[LAYOUT_LEAN],
                     plan->has_download ? ring->size : nearly_all, frame);
}

void plan_add_tasks(const struct plan *plan, uint32_t item, enum phase phase,
                    struct probe_many *probe)
{
    const struct work *work = plan->items[item].work;

    for (uint32_t r = 0; work && r < work->op.region_count; r++) {
        const struct region_plan *region = &plan->items[item].regions[r];
        const uint32_t *slots = region->slots[phase];

        if (slots[LAYOUT_LEAN])
            probe->tasks[probe->header.task_count++] = (struct probe_task){
                work->op.regions[r].address,
                work->op.regions[r].size,
                region->chunking,
                {slots[LAYOUT_RICH], slots[LAYOUT_LEAN]},
            };
    }
}

static struct snapshot snapshot_in_slot(const unsigned char *frame, uint32_t slot, uint64_t size,
                                        struct chunking chunking)
{
    if (!slot)
        return (struct snapshot){0};
    return (struct snapshot){slot & SLOT_VALUES ? SNAPSHOT_VALUES : SNAPSHOT_DIGESTS, size,
                             chunking, frame + (slot & ~(uint32_t)SLOT_VALUES)};
}

bool plan_observe(const struct plan *plan, uint32_t item, const unsigned char *frame,
                  enum frame_layout layout, struct observation *observations)
{
    const struct work *work = plan->items[item].work;
    bool observed = false;

    for (uint32_t r = 0; work && r < work->op.region_count; r++) {
        const struct region_plan *region = &plan->items[item].regions[r];
        uint64_t size = work->op.regions[r].size;

        observations[r] = (struct observation){
            .before = snapshot_in_slot(frame, region->slots[PHASE_BEFORE][layout], size,
                                       region->chunking),
            .after =
                snapshot_in_slot(frame, region->slots[PHASE_AFTER][layout], size, region->chunking),
        };
        observed |= is_probed(region);
    }
    return observed;
}
