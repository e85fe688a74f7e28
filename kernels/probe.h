/* kernels/probe.h: the parameters of the probe kernels, shared by the host and the device.
 *
 * A probe takes snapshots of regions into a frame, which is a piece of the mapped ring. Each
 * snapshot has a fixed slot in its frame, so nothing depends on the order in which probes run. */
#pragma once

#include "kernels/digest.h"

enum {
    PROBE_FEW_TASKS = 8,
    PROBE_MANY_TASKS = 96, /* fits the 4 KiB of parameters that every GPU takes */
    PROBE_MAX_THREADS = 256,
    PROBE_COUNTERS = 1 << 16,
    PROBE_GRAPH_SLOTS = 1 << 14,
    PROBE_SLOT_ALIGNMENT = 16,
};

/* A frame is laid out in one of two ways; the host picks one for each launch by the room left. */
enum frame_layout { LAYOUT_RICH, LAYOUT_LEAN, LAYOUT_COUNT };

/* A frame starts with this word, which becomes FRAME_DONE when its last probe has finished. */
enum { FRAME_PENDING = 0, FRAME_DONE = 1, FRAME_HEADER_BYTES = PROBE_SLOT_ALIGNMENT };

/* Set in a task's slot where the bytes themselves are wanted and not their digests. */
enum { SLOT_VALUES = 1 };

struct probe_task {
    uint64_t address;
    uint64_t size;
    struct chunking chunking;
    uint32_t slot[LAYOUT_COUNT];
};

struct probe_header {
    /* The frame's address plus its layout. It is 0 in a graph, whose parameters are frozen and
     * whose probes read the frame that phaseshim_open_frame left in `graph_slot`. */
    uint64_t frame;
    uint32_t graph_slot;
    uint32_t task_count;
    uint32_t publish; /* nonzero in a frame's last probe */
    uint32_t counter; /* that probe's block counter, used by no other frame in flight */
};

/* Row y of the grid serves task y. */
struct probe_few {
    struct probe_header header;
    struct probe_task tasks[PROBE_FEW_TASKS];
};

struct probe_many {
    struct probe_header header;
    struct probe_task tasks[PROBE_MANY_TASKS];
};
