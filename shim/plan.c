#include "shim/plan.h"

#include <search.h>
#include <stdlib.h>

#include "report/snapshot.h"
#include "shim/rest.h"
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

struct layout {
    struct plan *plan;
    const struct plan_request *request;
    struct limits limits;
    const struct plan_item *followed; /* by the item that is being laid out, or NULL */
    void *taken; /* around a graph: the region plans that have slots of their own */
};

static uint32_t take_slot(uint64_t *frame_bytes, uint64_t bytes, bool values)
{
    uint64_t offset = *frame_bytes;

    *frame_bytes +=
        (bytes + PROBE_SLOT_ALIGNMENT - 1) / PROBE_SLOT_ALIGNMENT * PROBE_SLOT_ALIGNMENT;
    /* A frame too long for 32 bits is longer than any ring, and is never taken. */
    return (uint32_t)offset | (values ? SLOT_VALUES : 0);
}

static int compare_snapshots(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct region_plan, chunking) + sizeof(struct chunking));
}

static void repeat_slot(struct region_plan *out, enum phase phase, const uint32_t *slots)
{
    out->repeats[phase] = slots[LAYOUT_LEAN] != 0;
    memcpy(out->slots[phase], slots, sizeof out->slots[phase]);
}

/* Around a graph, nodes that are given the same memory share its snapshots. */
static void repeat_around(struct layout *layout, struct region_plan *out, const bool *wanted)
{
    struct region_plan **first = tsearch(out, &layout->taken, compare_snapshots);

    for (enum phase phase = 0; first && *first != out && phase < PHASE_COUNT; phase++)
        if (wanted[phase])
            repeat_slot(out, phase, (*first)->slots[phase]);
}

/* Within one probe, what a node left is what the next one finds. */
static void repeat_between(const struct plan_item *followed, struct region_plan *out)
{
    const struct work *work = followed->work;

    for (uint32_t r = 0; work && work->op.kind != OP_DOWNLOAD && r < work->op.region_count; r++)
        if (compare_snapshots(&followed->regions[r], out) == 0)
            repeat_slot(out, PHASE_BEFORE, followed->regions[r].slots[PHASE_AFTER]);
}

static void lay_out_region(struct layout *layout, const struct region *region, bool download,
                           const bool *wanted, struct region_plan *out)
{
    struct plan *plan = layout->plan;
    struct limits limits = layout->limits;
    bool tiny = region->size <= TINY_REGION;
    bool rich = tiny || region->size <= (download ? limits.download_values : limits.values);

    if (!region->size ||
        (!download && !rich && !region->watched && region->size > limits.digests) ||
        (!download && !memory_readable(layout->request->place, region->address, region->size)))
        return;
    struct chunking chunking = region_chunking(region);
    uint64_t lean_bytes =
        tiny ? region->size : chunk_count(chunking, region->size) * sizeof(struct chunk_digest);

    out->address = region->address;
    out->size = region->size;
    out->chunking = chunking;
    plan->has_download |= download;
    plan->probes_after |= wanted[PHASE_AFTER];
    if (!download && plan->placing == PLAN_AROUND)
        repeat_around(layout, out, wanted);
    else if (!download && layout->followed && wanted[PHASE_BEFORE])
        repeat_between(layout->followed, out);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (!wanted[phase] || out->repeats[phase])
            continue;
        out->slots[phase][LAYOUT_RICH] =
            take_slot(&plan->frame_bytes[LAYOUT_RICH], rich ? region->size : lean_bytes, rich);
        out->slots[phase][LAYOUT_LEAN] =
            take_slot(&plan->frame_bytes[LAYOUT_LEAN], lean_bytes, tiny);
    }
}

/* Where the source cannot be read just before the copy, pinned memory shows what arrived. */
static void lay_out_download(struct layout *layout, const struct work *work,
                             struct region_plan *out)
{
    struct region region = work->op.regions[0];
    bool early = layout->plan->placing == PLAN_BETWEEN &&
                 (work->transfer.source_is_reachable ||
                  memory_readable(layout->request->place, region.address, region.size));

    if (!early && (work->transfer.has_gaps || work->transfer.target.size != region.size ||
                   !memory_readable(layout->request->place, work->op.host_address, region.size)))
        return;
    if (!early)
        region.address = work->op.host_address;
    lay_out_region(layout, &region, true, (bool[]){early, !early}, out);
}

/* Around a graph, what a kernel only reads may be what another node leaves there. */
static bool may_change(const struct plan *plan, const struct work *work,
                       const struct region *region)
{
    return region->access != ACCESS_READ || (work->kernel && plan->placing == PLAN_AROUND);
}

static void keep(void *item)
{
    (void)item;
}

static uint64_t bytes_before_slots(const struct plan *plan)
{
    uint64_t bytes = FRAME_HEADER_BYTES;

    take_slot(&bytes, plan->mark_count * sizeof(uint32_t), false);
    return bytes;
}

static void lay_out(struct layout *layout)
{
    struct plan *plan = layout->plan;

    plan->frame_bytes[LAYOUT_RICH] = plan->frame_bytes[LAYOUT_LEAN] = bytes_before_slots(plan);
    plan->probes_after = false;
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct work *work = plan->items[i].work;
        const int64_t *follows = layout->request->follows;

        layout->followed = follows && follows[i] >= 0 ? &plan->items[follows[i]] : NULL;
        for (uint32_t r = 0; work && r < work->op.region_count; r++) {
            const struct region *region = &work->op.regions[r];
            struct region_plan *out = &plan->items[i].regions[r];

            *out = (struct region_plan){.rests = layout->request->scope == PLAN_AWAKE &&
                                                 rest_covers(work, region)};
            if (work->op.kind == OP_DOWNLOAD)
                lay_out_download(layout, work, out);
            else if (!out->rests && selection_takes(layout->request->scope, work, region))
                lay_out_region(
                    layout, region, false,
                    (bool[]){region->access != ACCESS_WRITE, may_change(plan, work, region)}, out);
            /* Even with nothing to see, a probe after a kernel shows that it finished. */
            plan->probes_after |= work->kernel && out->size;
        }
    }
    if (layout->taken)
        tdestroy(layout->taken, keep);
    layout->taken = NULL;
}

static struct plan *allocate(struct work *const *works, uint32_t count)
{
    size_t regions = 0;

    for (uint32_t i = 0; i < count; i++)
        regions += works[i] ? works[i]->op.region_count : 0;
    size_t bytes = sizeof(struct plan) + count * sizeof(struct plan_item) +
                   regions * sizeof(struct region_plan);
    struct plan *plan = malloc(bytes);

    if (!plan)
        return NULL;

    struct region_plan *next = (struct region_plan *)&plan->items[count];
    *plan = (struct plan){.references = 1, .graph_slot = -1, .count = count, .bytes = bytes};
    for (uint32_t i = 0; i < count; i++) {
        plan->items[i] = (struct plan_item){works[i] ? work_hold(works[i]) : NULL, next};
        next += works[i] ? works[i]->op.region_count : 0;
    }
    return plan;
}

struct plan *plan_create(const struct plan_request *request)
{
    struct plan *plan = allocate(request->works, request->count);
    uint64_t frame_limit = settings.ring_bytes / 4;
    struct layout layout = {.plan = plan, .request = request};
    struct limits *limits = &layout.limits;

    if (!plan)
        return NULL;
    plan->placing = request->placing;
    plan->mark_count = request->follows && request->placing == PLAN_BETWEEN ? request->count : 0;
    *limits = (struct limits){
        .values = settings.level == LEVEL_VALUES ? settings.values_bytes : 0,
        .download_values = settings.values_bytes ? frame_limit / 2 : 0,
        .digests = settings.digest_bytes,
    };
    for (;;) {
        lay_out(&layout);
        if (plan->frame_bytes[LAYOUT_LEAN] > frame_limit && limits->digests > TINY_REGION) {
            limits->digests /= 2;
            limits->values = smaller(limits->values, limits->digests);
        } else if (plan->frame_bytes[LAYOUT_RICH] > frame_limit && limits->values > TINY_REGION) {
            limits->values /= 2;
        } else {
            return plan;
        }
    }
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
    return plan->frame_bytes[LAYOUT_LEAN] == bytes_before_slots(plan);
}

static bool is_probed(const struct region_plan *region)
{
    return region->slots[PHASE_BEFORE][LAYOUT_LEAN] || region->slots[PHASE_AFTER][LAYOUT_LEAN];
}

static bool any_probed_region(const struct plan *plan,
                              bool (*accepts)(const struct region_plan *, const void *),
                              const void *closure)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct plan_item *item = &plan->items[i];

        for (uint32_t r = 0; item->work && r < item->work->op.region_count; r++)
            if (is_probed(&item->regions[r]) && accepts(&item->regions[r], closure))
                return true;
    }
    return false;
}

static bool overlaps(const struct region_plan *region, const void *closure)
{
    const struct range *range = closure;

    return spans_overlap(region->address, region->address + region->size, range->base,
                         range_end(*range));
}

bool plan_reads(const struct plan *plan, struct range range)
{
    return any_probed_region(plan, overlaps, &range);
}

static bool is_unreadable(const struct region_plan *region, const void *place)
{
    return !memory_readable(*(const struct place *)place, region->address, region->size);
}

bool plan_is_readable(const struct plan *plan, struct place place)
{
    return !any_probed_region(plan, is_unreadable, &place);
}

bool plan_skips_what_rests(const struct plan *plan)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const struct plan_item *item = &plan->items[i];

        for (uint32_t r = 0; item->work && r < item->work->op.region_count; r++)
            if (item->regions[r].rests != rest_covers(item->work, &item->work->op.regions[r]))
                return false;
    }
    return true;
}

/* As the ring fills, values go first, then digests, and downloads last. */
bool plan_take_frame(const struct plan *plan, struct ring *ring, bool values_wanted,
                     struct frame *frame, enum frame_layout *layout)
{
    bool lone_download = plan->has_download && plan->count == 1;
    uint64_t nearly_all = ring->size / 8 * 7;
    uint64_t for_values = lone_download || settings.waits_when_full ? nearly_all : ring->size / 2;

    *layout = LAYOUT_RICH;
    if ((values_wanted || lone_download) &&
        ring_take(ring, plan->frame_bytes[LAYOUT_RICH], for_values, frame))
        return true;
    *layout = LAYOUT_LEAN;
    return ring_take(ring, plan->frame_bytes[LAYOUT_LEAN],
                     plan->has_download ? ring->size : nearly_all, frame);
}

uint32_t plan_mark_offset(const struct plan *plan, uint32_t item)
{
    return item < plan->mark_count ? FRAME_HEADER_BYTES + item * sizeof(uint32_t) : 0;
}

enum node_mark plan_node_mark(const struct plan *plan, const struct frame *frame, uint32_t item)
{
    uint32_t offset = plan_mark_offset(plan, item);

    if (!offset)
        return NODE_UNMARKED;
    uint32_t word = __atomic_load_n((const uint32_t *)(frame->host + offset), __ATOMIC_ACQUIRE);

    if (word == mark_word(frame->replay, NODE_ENDED))
        return NODE_ENDED;
    return word == mark_word(frame->replay, NODE_BEGUN) ? NODE_BEGUN : NODE_UNMARKED;
}

bool plan_marks_node(const struct plan *plan, uint32_t item, enum phase phase)
{
    const struct work *work = item < plan->mark_count ? plan->items[item].work : NULL;

    for (uint32_t r = 0; work && r < work->op.region_count; r++)
        if (plan->items[item].regions[r].slots[phase][LAYOUT_LEAN])
            return true;
    return false;
}

void plan_add_tasks(const struct plan *plan, uint32_t item, enum phase phase,
                    struct probe_many *probe)
{
    const struct work *work = plan->items[item].work;

    for (uint32_t r = 0; work && r < work->op.region_count; r++) {
        const struct region_plan *region = &plan->items[item].regions[r];
        const uint32_t *slots = region->slots[phase];

        if (slots[LAYOUT_LEAN] && !region->repeats[phase])
            probe->tasks[probe->header.task_count++] = (struct probe_task){
                .address = region->address,
                .size = region->size,
                .chunking = region->chunking,
                .slot = {slots[LAYOUT_RICH], slots[LAYOUT_LEAN]},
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
            .rests = region->rests,
        };
        if (work->op.kind == OP_DOWNLOAD && observations[r].after.form != SNAPSHOT_NONE)
            observations[r] = (struct observation){.before = observations[r].after};
        observed |= is_probed(region) && work_trim_observation(work, &observations[r]);
    }
    return observed;
}
