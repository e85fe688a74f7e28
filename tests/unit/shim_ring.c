#include <criterion/criterion.h>
#include <string.h>

#include "kernels/probe.h"
#include "shim/ring.h"

enum { SIZE = 1024, DEVICE_ADDRESS = 0x10000 };

static _Alignas(
    PROBE_SLOT_ALIGNMENT) unsigned char memory[(PROBE_COUNTERS + 1) * FRAME_HEADER_BYTES];
static struct ring ring = {.host = memory, .device_address = DEVICE_ADDRESS, .size = SIZE};

static struct frame take(uint64_t bytes)
{
    struct frame frame;

    cr_assert(ring_take(&ring, bytes, SIZE, &frame));
    cr_assert_eq(frame.device_address - DEVICE_ADDRESS, (uint64_t)(frame.host - memory));
    return frame;
}

Test(ring, refuses_what_passes_the_limit)
{
    struct frame frame;

    cr_assert_not(ring_take(&ring, SIZE + 16, SIZE, &frame));
    take(SIZE / 2);
    cr_assert_not(ring_take(&ring, 16, SIZE / 2, &frame));
    take(SIZE / 2);
    cr_assert_not(ring_take(&ring, 16, SIZE, &frame));
}

Test(ring, an_empty_ring_has_room_for_its_whole_size)
{
    struct frame first = take(48);

    ring_return(&ring, &first);
    cr_assert_eq(take(SIZE).host, memory);
}

Test(ring, a_frame_is_pending_whatever_its_memory_held)
{
    uint32_t done = FRAME_DONE;

    memcpy(memory, &done, sizeof done);
    struct frame frame = take(16);

    cr_assert_not(frame_is_done(&frame));
    memcpy(frame.host, &done, sizeof done);
    cr_assert(frame_is_done(&frame));
}

Test(ring, frames_in_flight_never_overlap)
{
    enum { FRAMES = 2000 };
    static struct frame frames[FRAMES];
    static uint64_t sizes[FRAMES];
    unsigned oldest = 0;

    for (unsigned i = 0; i < FRAMES; i++) {
        sizes[i] = FRAME_HEADER_BYTES + (position_key(i) >> 8) % 20 * 16;
        for (; !ring_take(&ring, sizes[i], SIZE, &frames[i]); oldest++) {
            for (uint64_t at = 0; at < sizes[oldest]; at++)
                if (frames[oldest].host[at] != (unsigned char)oldest)
                    cr_assert_fail("frame %u was overwritten", oldest);
            ring_return(&ring, &frames[oldest]);
        }
        cr_assert(frames[i].host + sizes[i] <= memory + SIZE);
        memset(frames[i].host, (unsigned char)i, sizes[i]);
    }
}

Test(ring, no_counter_serves_two_frames_in_flight)
{
    struct frame frame;
    uint32_t taken = 0;

    ring.size = sizeof memory;
    while (ring_take(&ring, FRAME_HEADER_BYTES, ring.size, &frame) && frame.counter == taken)
        taken++;
    cr_assert_eq(taken, PROBE_COUNTERS);
    cr_assert_eq(ring.frames_taken, PROBE_COUNTERS);
}
