/* kernels/probe.cu: the probe kernels. Built by clang with no CUDA headers, hence the builtins. */
#include "kernels/probe.h"

#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL extern "C" __attribute__((global))
#define GLOBAL __attribute__((address_space(1)))

enum { WARP = 32 };

typedef uint32_t vector16 __attribute__((ext_vector_type(4)));

__attribute__((device)) uint32_t phaseshim_finished_blocks[PROBE_COUNTERS];
__attribute__((device)) uint64_t phaseshim_graph_frames[PROBE_GRAPH_SLOTS];

DEVICE uint32_t thread_in_task()
{
    return __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
           __nvvm_read_ptx_sreg_tid_x();
}

DEVICE uint32_t threads_per_task()
{
    return __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x();
}

/* Copies whole units from offset `from` on, and returns the offset at which they end. */
template <typename Unit>
DEVICE uint64_t copy_units(uint64_t target, uint64_t source, uint64_t from, uint64_t size)
{
    uint64_t end = size - size % sizeof(Unit);

#pragma unroll 1
    for (uint64_t at = from + thread_in_task() * sizeof(Unit); at < end;
         at += threads_per_task() * sizeof(Unit))
        *(GLOBAL Unit *)(target + at) = *(const GLOBAL Unit *)(source + at);
    return end;
}

DEVICE void copy_values(uint64_t target, uint64_t source, uint64_t size)
{
    uint64_t copied = 0;

    if (source % sizeof(vector16) == 0)
        copied = copy_units<vector16>(target, source, copied, size);
    if (source % sizeof(uint32_t) == 0)
        copied = copy_units<uint32_t>(target, source, copied, size);
    copy_units<uint8_t>(target, source, copied, size);
}

DEVICE uint64_t load_element(uint64_t address, uint32_t size)
{
    switch (size) {
    case 1:
        return *(const GLOBAL uint8_t *)address;
    case 2:
        return *(const GLOBAL uint16_t *)address;
    case 4:
        return *(const GLOBAL uint32_t *)address;
    default:
        return *(const GLOBAL uint64_t *)address;
    }
}

DEVICE uint32_t from_lane_above(uint32_t value, int distance)
{
    return __nvvm_shfl_sync_down_i32(~0U, (int)value, distance, WARP - 1);
}

DEVICE float from_lane_above(float value, int distance)
{
    return __nvvm_shfl_sync_down_f32(~0U, value, distance, WARP - 1);
}

DEVICE uint64_t from_lane_above(uint64_t value, int distance)
{
    return (uint64_t)from_lane_above((uint32_t)(value >> 32), distance) << 32 |
           from_lane_above((uint32_t)value, distance);
}

/* Leaves the whole warp's digest in lane 0. */
DEVICE void reduce_over_warp(struct chunk_digest *digest)
{
#pragma unroll 1
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        digest->hash += from_lane_above(digest->hash, distance);
        digest->largest =
            __builtin_fmaxf(digest->largest, from_lane_above(digest->largest, distance));
        digest->sum_of_squares += from_lane_above(digest->sum_of_squares, distance);
        digest->projection += from_lane_above(digest->projection, distance);
        digest->specials += from_lane_above(digest->specials, distance);
    }
}

/* A warp to a chunk: neighbouring lanes read neighbouring elements. */
DEVICE void digest_chunks(uint64_t target, uint64_t source, uint64_t size, struct chunking chunking)
{
    enum dtype dtype = (enum dtype)chunking.dtype;
    uint32_t element = dtype_size(dtype);
    uint32_t lane = thread_in_task() % WARP;
    uint64_t chunks = chunk_count(chunking, size);

    for (uint64_t chunk = thread_in_task() / WARP; chunk < chunks;
         chunk += threads_per_task() / WARP) {
        struct chunk_digest digest = {};
        uint64_t end = chunk_end(chunking, chunk, size);

        for (uint64_t at = chunk_begin(chunking, chunk) + (uint64_t)lane * element; at < end;
             at += (uint64_t)WARP * element)
            digest_add(&digest, dtype, load_element(source + at, element), at);
        reduce_over_warp(&digest);
        if (lane == 0) {
            auto *slot = (GLOBAL struct chunk_digest *)target + chunk;

            slot->hash = digest.hash;
            slot->largest = digest.largest;
            slot->sum_of_squares = digest.sum_of_squares;
            slot->projection = digest.projection;
            slot->specials = digest.specials;
        }
    }
}

/* Only system scope reaches the host, and a release covers another block's writes only once they
 * are ordered before it. So each block fences and counts itself, and the last one publishes. */
DEVICE void publish(uint64_t frame, uint32_t counter)
{
    uint32_t last = __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_nctaid_y() - 1;

    __syncthreads();
    if (__nvvm_read_ptx_sreg_tid_x() != 0)
        return;
    asm volatile("fence.acq_rel.sys;" ::: "memory");
    /* The count wraps to 0 at `last`, ready for the counter's next user. */
    if (__nvvm_atom_inc_gen_ui(&phaseshim_finished_blocks[counter], last) != last)
        return;
    asm volatile("fence.acq_rel.sys;" ::: "memory");
    asm volatile("st.release.sys.global.u32 [%0], %1;" ::"l"(frame), "r"((uint32_t)FRAME_DONE)
                 : "memory");
}

/* Reads `params` field by field: copying a task whole would spill every task to local memory. */
template <typename Params> DEVICE void probe(const Params &params)
{
    uint64_t frame = params.header.frame;
    uint32_t index = __nvvm_read_ptx_sreg_ctaid_y();

    if (frame == 0)
        frame = phaseshim_graph_frames[params.header.graph_slot];
    uint32_t layout = frame % LAYOUT_COUNT;
    frame -= layout;

    if (index < params.header.task_count) {
        const struct probe_task &task = params.tasks[index];
        uint32_t slot = task.slot[layout];

        if (slot & SLOT_VALUES)
            copy_values(frame + slot - SLOT_VALUES, task.address, task.size);
        else
            digest_chunks(
                frame + slot, task.address, task.size,
                {task.chunking.row_bytes, task.chunking.chunk_bytes, task.chunking.dtype});
    }
    if (params.header.publish)
        publish(frame, params.header.counter);
}

KERNEL void phaseshim_probe_few(struct probe_few params)
{
    probe(params);
}

KERNEL void phaseshim_probe_many(struct probe_many params)
{
    probe(params);
}

KERNEL void phaseshim_open_frame(uint32_t graph_slot, uint64_t frame)
{
    phaseshim_graph_frames[graph_slot] = frame;
}
