#include "shim/ring.h"

bool ring_take(struct ring *ring, uint64_t bytes, uint64_t limit, struct frame *frame)
{
    uint64_t start = ring->head;
    uint64_t offset = start % ring->size;
    bool empty = ring->frames_taken == ring->frames_returned;

    /* A frame is contiguous. An empty ring starts over, which also keeps the pages in use few. */
    if (offset + bytes > ring->size || (empty && offset != 0)) {
        start += ring->size - offset;
        offset = 0;
    }
    uint64_t tail = empty ? start : ring->tail;
    if (start + bytes - tail > limit ||
        ring->frames_taken - ring->frames_returned >= PROBE_COUNTERS)
        return false;

    ring->tail = tail;
    ring->head = start + bytes;
    *frame = (struct frame){
        .host = ring->host + offset,
        .device_address = ring->device_address + offset,
        .end = ring->head,
        .counter = (uint32_t)(ring->frames_taken++ % PROBE_COUNTERS),
    };
    *frame_header(frame) = (struct frame_header){FRAME_PENDING};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return true;
}

void ring_return(struct ring *ring, const struct frame *frame)
{
    ring->tail = frame->end;
    ring->frames_returned++;
}

bool frame_is_entered(const struct frame *frame)
{
    return __atomic_load_n(&frame_header(frame)->entered, __ATOMIC_ACQUIRE) != 0;
}

bool frame_is_done(const struct frame *frame)
{
    return __atomic_load_n(&frame_header(frame)->state, __ATOMIC_ACQUIRE) == FRAME_DONE;
}
