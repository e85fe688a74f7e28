/* kernels/probe.h: the parameters of the probe kernels, shared by the host and the device.
 *
 * A probe takes snapshots of regions into a frame, which is a piece of the mapped ring. Each
 * snapshot has a fixed slot in its frame, so nothing depends on the order in which probes run. */
#pragma once

#include "kernels/digest.h"
#include "kernels/phase.h"

enum {
    WARP = 32,
    PROBE_FEW_TASKS = 8,
    PROBE_MANY_TASKS = 96, /* fits the 4 KiB of parameters that every GPU takes */
    PROBE_MAX_THREADS = 256,
    PROBE_COUNTERS = 1 << 16,
    PROBE_GRAPH_SLOTS = 1 << 14,
    PROBE_SLOT_ALIGNMENT = 16,
    PROBE_MACHINES = 256,
    PROBE_TRANSITIONS = 16,
    PROBE_TRUST_NANOSECONDS = 2000000, /* how stale a probe's view of `cancelled` may be */
};

/* A frame is laid out in one of two ways; the host picks one for each launch by the room left. */
enum frame_layout { LAYOUT_RICH, LAYOUT_LEAN, LAYOUT_COUNT };

enum { FRAME_PENDING = 0, FRAME_DONE = 1 };

struct __attribute__((aligned(PROBE_SLOT_ALIGNMENT))) frame_header {
    uint32_t state;     /* FRAME_DONE once its last probe has finished */
    uint32_t cancelled; /* by the host: its probes must not read their regions */
    /* The context's clock, a word that each launch advances as it enters and as it leaves. */
    uint64_t entered;
    uint64_t left;
};

enum { FRAME_HEADER_BYTES = sizeof(struct frame_header) };

/* In a graph's frame, a word for each node follows the header. It names the node that a fault or a
 * hang has stopped in. */
enum node_mark { NODE_UNMARKED, NODE_BEGUN, NODE_ENDED };

/* Each launch has words of its own, unlike any likely data, so that nobody has to clear them. */
HOST_AND_DEVICE uint32_t mark_word(uint32_t replay, enum node_mark mark)
{
    return (2 * replay + mark) * 0x9e3779b1U ^ 0x5bd1e995U;
}

/* Set in a task's slot where the bytes themselves are wanted and not their digests. */
enum { SLOT_VALUES = 1 };

struct probe_task {
    uint64_t address;
    uint64_t size;
    struct chunking chunking;
    uint32_t slot[LAYOUT_COUNT];
    uint32_t blocks_end; /* its blocks follow those of the task before, up to this one */
};

/* Enough for each lane to load a few vectors, and never fewer than store a digest. */
HOST_AND_DEVICE uint32_t lanes_per_chunk(uint32_t chunk_bytes)
{
    return chunk_bytes > 1024 ? WARP : chunk_bytes > 512 ? 16 : chunk_bytes > 256 ? 8 : 4;
}

/* What a probe does besides its tasks. */
enum probe_duty {
    DUTY_ENTER = 1,
    DUTY_LEAVE = 2, /* only with DUTY_PUBLISH */
    DUTY_PUBLISH = 4,
    DUTY_OPEN_GRAPH = 8, /* leave the frame and the moment in `graph_slot` */
};

enum assert_action {
    ASSERT_MOVE,
    ASSERT_UNDO, /* the driver refused the launch that the last move was for */
    ASSERT_MUTE, /* the machine has missed a move, and can no longer tell */
};

struct probe_transition {
    uint32_t expected[2]; /* a bit for each phase, in halves that keep the struct short */
    uint8_t machine;
    uint8_t next;
    uint8_t traps;
    uint8_t range; /* which of the ranges that begin here it fires on, from 1; 0 for the work */
};

/* In the order they fire. Those of one machine and one range stand together, as alternatives. */
struct probe_asserts {
    uint64_t logs; /* a struct phase_log for each machine */
    uint32_t site;
    uint16_t count;
    uint16_t action;
    struct probe_transition transitions[PROBE_TRANSITIONS];
};

struct probe_header {
    /* The frame's address plus its layout, or 0 for none. A node's parameters are frozen, so it
     * takes the frame from `graph_slot`, and adds the moment there to its own. */
    uint64_t frame;
    struct moment moment;
    uint32_t graph_slot;
    uint32_t task_count;
    uint32_t counter; /* the block counter for DUTY_PUBLISH, used by no other frame in flight */
    uint32_t duties;
    uint32_t is_node;
    uint32_t ended_mark; /* offsets in the frame, for the nodes before and after the probe; or 0 */
    uint32_t begun_mark;
    struct probe_asserts asserts;
};

struct probe_few {
    struct probe_header header;
    struct probe_task tasks[PROBE_FEW_TASKS];
};

struct probe_many {
    struct probe_header header;
    struct probe_task tasks[PROBE_MANY_TASKS];
};
