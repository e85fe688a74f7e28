/* shim/plan.h: which snapshots the probes of some operations take, and where in a frame each goes.
 * A direct launch has a plan of one operation, and a graph one of all its nodes. */
#pragma once

#include "kernels/probe.h"
#include "report/writer.h"
#include "shim/ring.h"
#include "shim/work.h"

enum phase { PHASE_BEFORE, PHASE_AFTER, PHASE_COUNT };

struct region_plan {
    struct chunking chunking;
    uint32_t slots[PHASE_COUNT][LAYOUT_COUNT]; /* as in a task; 0 where no snapshot is taken */
};

/* Counted, and not changed once built. */
struct plan {
    atomic_uint references;
    uint64_t frame_bytes[LAYOUT_COUNT];
    bool has_download;
    int graph_slot; /* -1 outside a graph */
    uint32_t count;
    struct plan_item {
        struct work *work; /* NULL for a node that is no operation */
        struct region_plan *regions;
    } items[];
};

/* Plans for regions that can be read now, and with `downloads_only` for those of downloads alone.
 * Shrinks to fit the ring. NULL when out of memory. Needs the recorder's lock. */
struct plan *plan_create(struct work *const *works, uint32_t count, struct place place,
                         bool downloads_only);
struct plan *plan_hold(struct plan *plan);
void plan_release(struct plan *plan);

/* Gives a graph's plan a word on the device for as long as it lives; false if none is free. */
bool plan_claim_graph_slot(struct plan *plan);

bool plan_is_empty(const struct plan *plan);
bool plan_reads(const struct plan *plan, struct range range);

/* Needs the recorder's lock. */
bool plan_is_readable(const struct plan *plan, struct place place);

/* Takes a frame in the richest layout that there is room for. Needs the recorder's lock. */
bool plan_take_frame(const struct plan *plan, struct ring *ring, bool values_wanted,
                     struct frame *frame, enum frame_layout *layout);

/* Adds an item's snapshots of one phase to `probe`, which has room for two items' worth. */
void plan_add_tasks(const struct plan *plan, uint32_t item, enum phase phase,
                    struct probe_many *probe);

/* Fills an observation per region from a finished frame; false if the item had no snapshot. */
bool plan_observe(const struct plan *plan, uint32_t item, const unsigned char *frame,
                  enum frame_layout layout, struct observation *observations);

/* Values this short take no more room than their digests would, so every level keeps them. */
enum { TINY_REGION = 256 };
