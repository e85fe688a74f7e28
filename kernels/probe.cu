/* kernels/probe.cu: the probe kernels. */
#include "kernels/probe.h"

#include "kernels/phase.cuh"
#include "kernels/snapshot.cuh"

struct graph_launch {
    uint64_t frame;
    uint32_t step;
    uint32_t replay;
    uint64_t wanted_at; /* when a probe last found that the frame was not cancelled */
};

__attribute__((device)) uint32_t phaseshim_finished_blocks[PROBE_COUNTERS];
__attribute__((device)) struct graph_launch phaseshim_graph_launches[PROBE_GRAPH_SLOTS];
__attribute__((device)) struct phase_state phaseshim_machines[PROBE_MACHINES];
__attribute__((device)) uint64_t phaseshim_clock;

/* A release covers another block's writes only once they are ordered before it. So each block
 * fences and counts itself, and the last one publishes. */
DEVICE void publish(uint64_t frame, const struct probe_header &header)
{
    uint32_t last = __nvvm_read_ptx_sreg_nctaid_x() - 1;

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
    if (header.ended_mark)
        *(volatile uint32_t *)(frame + header.ended_mark) = mark_word(launch.replay, NODE_ENDED);
    if (header.begun_mark)
        *(volatile uint32_t *)(frame + header.begun_mark) = mark_word(launch.replay, NODE_BEGUN);
    if (header.duties & DUTY_OPEN_GRAPH)
        launch = {header.frame, moment.step, moment.replay, 0};
    if (header.is_node && header.asserts.count)
        moment = {launch.step + moment.step, launch.replay, true};
    run_asserts(header.asserts, moment);
}

DEVICE bool ask_if_cancelled(uint64_t frame)
{
    return acquire_from_host((uint64_t) & ((struct frame_header *)frame)->cancelled);
}

/* The answer crosses the bus, which takes longer than most probes' work. So a graph's probes share
 * one for a time far shorter than the host allows after it has cancelled. */
DEVICE bool is_launch_cancelled(struct graph_launch &launch, uint64_t frame)
{
    volatile uint64_t *wanted_at = &launch.wanted_at;
    uint64_t time = nanoseconds();

    if (time - *wanted_at < PROBE_TRUST_NANOSECONDS)
        return false;
    if (ask_if_cancelled(frame))
        return true;
    *wanted_at = time;
    return false;
}

DEVICE bool is_cancelled(const struct probe_header &header, uint64_t frame)
{
    /* Volatile, or the compiler moves the other threads' read before the barrier. */
    static __attribute__((shared)) volatile uint32_t cancelled;

    if (__nvvm_read_ptx_sreg_tid_x() == 0)
        cancelled = header.is_node
                        ? is_launch_cancelled(phaseshim_graph_launches[header.graph_slot], frame)
                        : ask_if_cancelled(frame);
    __syncthreads();
    return cancelled;
}

DEVICE void take_snapshot(const struct probe_task &task, uint32_t first_block, uint64_t frame,
                          uint32_t layout)
{
    uint32_t threads = __nvvm_read_ptx_sreg_ntid_x();
    struct team team = {
        (__nvvm_read_ptx_sreg_ctaid_x() - first_block) * threads + __nvvm_read_ptx_sreg_tid_x(),
        (task.blocks_end - first_block) * threads,
    };
    uint32_t slot = task.slot[layout];

    if (slot & SLOT_VALUES)
        copy_values(team, frame + slot - SLOT_VALUES, task.address, task.size);
    else
        digest_chunks(team, frame + slot, task.address, task.size,
                      {task.chunking.row_bytes, task.chunking.chunk_bytes, task.chunking.dtype});
}

/* Reads `params` field by field: copying a task whole would spill every task to local memory. */
template <typename Params> DEVICE void probe(const Params &params)
{
    uint64_t frame = params.header.frame;
    uint32_t block = __nvvm_read_ptx_sreg_ctaid_x();

    /* Volatile, or the compiler picks between the two addresses, which also spills. */
    if (params.header.is_node)
        frame = *(volatile uint64_t *)&phaseshim_graph_launches[params.header.graph_slot].frame;
    uint32_t layout = frame % LAYOUT_COUNT;
    frame -= layout;

    if (block == 0 && __nvvm_read_ptx_sreg_tid_x() == 0)
        do_first_thread_duties(params.header, frame);
    if (params.header.task_count && !is_cancelled(params.header, frame)) {
        uint32_t index = 0;
        uint32_t first_block = 0;

#pragma unroll 1
        while (block >= params.tasks[index].blocks_end)
            first_block = params.tasks[index++].blocks_end;
        take_snapshot(params.tasks[index], first_block, frame, layout);
    }
    if (params.header.duties & DUTY_PUBLISH)
        publish(frame, params.header);
}

/* Three blocks to a multiprocessor, which allows 80 registers, keep enough loads in flight. */
#define PROBE_KERNEL KERNEL __attribute__((launch_bounds(PROBE_MAX_THREADS, 3)))

PROBE_KERNEL void phaseshim_probe_few(struct probe_few params)
{
    probe(params);
}

PROBE_KERNEL void phaseshim_probe_many(struct probe_many params)
{
    probe(params);
}

/* Tells a program's own checker which launch its nodes are about to run in. */
KERNEL void phaseshim_tell_checker(struct phase_state *state, uint32_t step, uint32_t replay)
{
    state->launch = {step, replay, true};
}
