/* shim/ring.h: host memory that probes write and the drain thread reads. The host hands out each
 * frame before its probes are queued and takes frames back in the same order, so the device never
 * needs an atomic operation on it. Not locked. */
#pragma once

#include "kernels/probe.h"

struct ring {
    unsigned char *host;
    uint64_t device_address;
    uint64_t size;
    uint64_t head; /* these four only grow */
    uint64_t tail;
    uint64_t frames_taken;
    uint64_t frames_returned;
};

struct frame {
    unsigned char *host;
    uint64_t device_address;
    uint64_t end;
    uint32_t counter;
    uint32_t replay; /* of a graph's frame, for its marks */
};

/* Fails rather than have more than `limit` bytes of the ring in use. */
bool ring_take(struct ring *ring, uint64_t bytes, uint64_t limit, struct frame *frame);
void ring_return(struct ring *ring, const struct frame *frame);

static inline struct frame_header *frame_header(const struct frame *frame)
{
    return (struct frame_header *)frame->host;
}

/* Whether its first probe has begun, if that one keeps the clock. */
bool frame_is_entered(const struct frame *frame);

/* Whether the frame's last probe has finished, and all that they wrote can be read. */
bool frame_is_done(const struct frame *frame);
