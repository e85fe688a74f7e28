/* Runs one of the CUDA C programs. They share a binary, since each run of nvcc takes seconds. */
#include <map>
#include <string>

#include "allocating_graph.cuh"
#include "append_order.cuh"
#include "cached_lengths.cuh"
#include "constant_curve.cuh"
#include "counted_calls.cuh"
#include "device_feedback.cuh"
#include "device_loop.cuh"
#include "escaped_bias.cuh"
#include "escaped_shift.cuh"
#include "forgotten_node.cuh"
#include "frozen_clock.cuh"
#include "growing_sum.cuh"
#include "half_gain.cuh"
#include "indexed_log.cuh"
#include "kept_output.cuh"
#include "last_element.cuh"
#include "longer_replay.cuh"
#include "mapped_last_element.cuh"
#include "masked_nan.cuh"
#include "moved_history.cuh"
#include "moved_track.cuh"
#include "odd_sweeps.cuh"
#include "other_request.cuh"
#include "pointer_table.cuh"
#include "recycled_block.cuh"
#include "reopened_loader.cuh"
#include "repeated_mask.cuh"
#include "shared_scratch.cuh"
#include "shared_staging.cuh"
#include "short_grid.cuh"
#include "shrunk_batch.cuh"
#include "sticky_maximum.cuh"
#include "token_pool.cuh"
#include "unawaited_gate.cuh"
#include "unordered_clear.cuh"
#include "upper_bound_grid.cuh"

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> programs = {
        {"append_order", append_order::run},
        {"device_feedback", device_feedback::run},
        {"escaped_bias", escaped_bias::run},
        {"forgotten_node", forgotten_node::run},
        {"frozen_clock", frozen_clock::run},
        {"kept_output", kept_output::run},
        {"longer_replay", longer_replay::run},
        {"masked_nan", masked_nan::run},
        {"moved_history", moved_history::run},
        {"odd_sweeps", odd_sweeps::run},
        {"other_request", other_request::run},
        {"pointer_table", pointer_table::run},
        {"recycled_block", recycled_block::run},
        {"repeated_mask", repeated_mask::run},
        {"shared_staging", shared_staging::run},
        {"short_grid", short_grid::run},
        {"sticky_maximum", sticky_maximum::run},
        {"upper_bound_grid", upper_bound_grid::run},
        {"counted_calls", counted_calls::run},
        {"escaped_shift", escaped_shift::run},
        {"allocating_graph", allocating_graph::run},
        {"device_loop", device_loop::run},
        {"token_pool", token_pool::run},
        {"cached_lengths", cached_lengths::run},
        {"reopened_loader", reopened_loader::run},
        {"unordered_clear", unordered_clear::run},
        {"constant_curve", constant_curve::run},
        {"moved_track", moved_track::run},
        {"shared_scratch", shared_scratch::run},
        {"last_element", last_element::run},
        {"growing_sum", growing_sum::run},
        {"shrunk_batch", shrunk_batch::run},
        {"half_gain", half_gain::run},
        {"indexed_log", indexed_log::run},
        {"unawaited_gate", unawaited_gate::run},
        {"mapped_last_element", mapped_last_element::run},
    };
    if (argc < 3 || !programs.count(argv[1])) {
        fprintf(stderr, "usage: %s PROGRAM eager|replay [fixed]\n", argv[0]);
        return 2;
    }
    replay = argv[2] == std::string("replay");
    fixed = replay && argc > 3 && argv[3] == std::string("fixed");
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    programs.at(argv[1])();
    CHECK(cudaGetLastError());
    return 0;
}
