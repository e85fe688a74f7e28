/* shim/plan.h: which snapshots the probes of some operations take, and where in a frame each goes.
 * A direct launch has a plan of one operation, and a graph one of all its nodes. */
#pragma once

#include "kernels/probe.h"
#include "report/writer.h"
#include "shim/ring.h"
#include "shim/selection.h"

enum phase { PHASE_BEFORE, PHASE_AFTER, PHASE_COUNT };

/* Probes stand next to each operation, or else before the first and after the last. */
enum plan_placing { PLAN_BETWEEN, PLAN_AROUND };

struct region_plan {
    uint64_t address; /* the region's, or the host's end of a download that is read there */
    uint64_t size;
    struct chunking chunking;
    uint32_t slots[PHASE_COUNT][LAYOUT_COUNT]; /* as in a task; 0 where no snapshot is taken */
    bool repeats[PHASE_COUNT];                 /* another operation's task fills this slot */
    bool rests;
};

/* Counted, and not changed once built. */
struct plan {
    atomic_uint references;
    enum plan_placing placing;
    uint64_t frame_bytes[LAYOUT_COUNT];
    bool has_download;
    bool probes_after;
    int graph_slot; /* -1 outside a graph */
    uint32_t count;
    uint32_t mark_count; /* one for each node where probes stand between a graph's, else 0 */
    size_t bytes;        /* that it takes on the heap */
    struct plan_item {
        struct work *work; /* NULL for a node that is no operation */
        struct region_plan *regions;
    } items[];
};

struct plan_request {
    struct work *const *works;
    uint32_t count;
    /* For each work, the earlier one whose probe afterwards is also its probe before, or -1.
     * NULL where there is none such. */
    const int64_t *follows;
    struct place place;
    enum plan_scope scope;
    enum plan_placing placing;
};

/* Plans for regions that can be read now, and shrinks to fit the ring. NULL when out of memory.
 * Needs the recorder's lock. */
struct plan *plan_create(const struct plan_request *request);
struct plan *plan_hold(struct plan *plan);
void plan_release(struct plan *plan);

/* Gives a graph's plan a word on the device for as long as it lives; false if none is free. */
bool plan_claim_graph_slot(struct plan *plan);

bool plan_is_empty(const struct plan *plan);
bool plan_reads(const struct plan *plan, struct range range);

/* Both need the recorder's lock. The second is for a plan of PLAN_AWAKE. */
bool plan_is_readable(const struct plan *plan, struct place place);
bool plan_skips_what_rests(const struct plan *plan);

/* Takes a frame in the richest layout that there is room for. Needs the recorder's lock. */
bool plan_take_frame(const struct plan *plan, struct ring *ring, bool values_wanted,
                     struct frame *frame, enum frame_layout *layout);

/* Where in a frame a node's mark is, or 0 if it has none; and what it says now. */
uint32_t plan_mark_offset(const struct plan *plan, uint32_t item);
enum node_mark plan_node_mark(const struct plan *plan, const struct frame *frame, uint32_t item);

/* Whether a probe is sure to mark the node's beginning, or its end. */
bool plan_marks_node(const struct plan *plan, uint32_t item, enum phase phase);

/* Adds an item's snapshots of one phase to `probe`, which has room for two items' worth. */
void plan_add_tasks(const struct plan *plan, uint32_t item, enum phase phase,
                    struct probe_many *probe);

/* Fills an observation per region from a finished frame; false if the item had no snapshot. */
bool plan_observe(const struct plan *plan, uint32_t item, const unsigned char *frame,
                  enum frame_layout layout, struct observation *observations);

/* Values this short take no more room than their digests would, so every level keeps them. */
enum { TINY_REGION = 256 };
