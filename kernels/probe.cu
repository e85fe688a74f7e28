/* kernels/probe.cu: the probe kernels. */
#include "kernels/probe.h"

#include "kernels/phase.cuh"

enum { WARP = 32 };

typedef uint32_t vector16 __attribute__((ext_vector_type(4)));

struct graph_launch {
    uint64_t frame;
    uint32_t step;
    uint32_t replay;
};

__attribute__((device)) uint32_t phaseshim_finished_blocks[PROBE_COUNTERS];
__attribute__((device)) struct graph_launch phaseshim_graph_launches[PROBE_GRAPH_SLOTS];
__attribute__((device)) struct phase_state phaseshim_machines[PROBE_MACHINES];
__attribute__((device)) uint64_t phaseshim_clock;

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

/* A release covers another block's writes only once they are ordered before it. So each block
 * fences and counts itself, and the last one publishes. */
DEVICE void publish(uint64_t frame, const struct probe_header &header)
{
    uint32_t last = __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_nctaid_y() - 1;

    __syncthreads();
    if (__nvvm_read_ptx_sreg_tid_x() != 0)
        return;
    fence_system();
    /* The count wraps to 0 at `last`, ready for the counter's next user. */
    if (__nvvm_atom_inc_gen_ui(&phaseshim_finished_blocks[header.counter], last) != last)
        return;
    if (header.duties & DUTY_LEAVE)
        ((struct frame_header *)frame)->left = count_up(&phaseshim_clock);
    fence_system();
    release_to_host(frame, FRAME_DONE);
}

/* Of a machine's transitions, the first that expects the phase is taken. If none does, the first
 * is, and all of them were expected. */
DEVICE struct phase_move choose_move(const struct probe_asserts &asserts, uint32_t begin,
                                     uint32_t end, int32_t phase)
{
    struct phase_move move = {0, 0, asserts.transitions[begin].next};

#pragma unroll 1
    for (uint32_t i = begin; i < end && !is_expected(move, phase); i++) {
        const struct probe_transition &transition = asserts.transitions[i];

        move.expected |= (uint64_t)transition.expected[1] << 32 | transition.expected[0];
        if (is_expected(move, phase))
            move.next = transition.next;
    }
    return move;
}

DEVICE void run_asserts(const struct probe_asserts &asserts, struct moment moment)
{
#pragma unroll 1
    for (uint32_t begin = 0, end = 0; begin < asserts.count; begin = end) {
        uint32_t machine = asserts.transitions[begin].machine;
        uint32_t range = asserts.transitions[begin].range;
        struct phase_state *state = &phaseshim_machines[machine];

        while (end < asserts.count && asserts.transitions[end].machine == machine &&
               asserts.transitions[end].range == range)
            end++;
        if (asserts.action == ASSERT_UNDO)
            state->word = range ? state->word : state->previous_word;
        else if (asserts.action == ASSERT_MUTE)
            state->muted = true;
        else
            phase_assert({state, (struct phase_log *)asserts.logs + machine, asserts.site, moment,
                          asserts.transitions[begin].traps != 0},
                         [&](int32_t phase) { return choose_move(asserts, begin, end, phase); });
    }
}

DEVICE void do_first_thread_duties(const struct probe_header &header, uint64_t frame)
{
    struct graph_launch &launch = phaseshim_graph_launches[header.graph_slot];
    struct moment moment = {header.moment.step, header.moment.replay, header.moment.in_graph};

    if (header.duties & DUTY_ENTER)
        ((struct frame_header *)frame)->entered = count_up(&phaseshim_clock);
    if (header.duties & DUTY_OPEN_GRAPH)
        launch = {header.frame, moment.step, moment.replay};
    if (header.is_node && header.asserts.count)
        moment = {launch.step + moment.step, launch.replay, true};
    run_asserts(header.asserts, moment);
}

/* One thread of each block asks, as the answer crosses the bus. */
DEVICE bool is_cancelled(uint64_t frame)
{
    static __attribute__((shared)) uint32_t cancelled;

    if (__nvvm_read_ptx_sreg_tid_x() == 0)
        cancelled = acquire_from_host((uint64_t) & ((struct frame_header *)frame)->cancelled);
    __syncthreads();
    return cancelled;
}

/* Reads `params` field by field: copying a task whole would spill every task to local memory. */
template <typename Params> DEVICE void probe(const Params &params)
{
    uint64_t frame = params.header.frame;
    uint32_t index = __nvvm_read_ptx_sreg_ctaid_y();

    /* Volatile, or the compiler picks between the two addresses, which also spills. */
    if (params.header.is_node)
        frame = *(volatile uint64_t *)&phaseshim_graph_launches[params.header.graph_slot].frame;
    uint32_t layout = frame % LAYOUT_COUNT;
    frame -= layout;

    if (index == 0 && thread_in_task() == 0)
        do_first_thread_duties(params.header, frame);
    if (index < params.header.task_count && !is_cancelled(frame)) {
        const struct probe_task &task = params.tasks[index];
        uint32_t slot = task.slot[layout];

        if (slot & SLOT_VALUES)
            copy_values(frame + slot - SLOT_VALUES, task.address, task.size);
        else
            digest_chunks(
                frame + slot, task.address, task.size,
                {task.chunking.row_bytes, task.chunking.chunk_bytes, task.chunking.dtype});
    }
    if (params.header.duties & DUTY_PUBLISH)
        publish(frame, params.header);
}

KERNEL void phaseshim_probe_few(struct probe_few params)
{
    probe(params);
}

KERNEL void phaseshim_probe_many(struct probe_many params)
{
    probe(params);
}

/* Tells a program's own checker which launch its nodes are about to run in. */
KERNEL void phaseshim_tell_checker(struct phase_state *state, uint32_t step, uint32_t replay)
{
    state->launch = {step, replay, true};
}
