/* Runs one of the CUDA C programs. With `bug`, the replay run has a real bug as well. */
#include <map>
#include <string>

#include "algorithms.cuh"
#include "copies.cuh"
#include "noisy.cuh"
#include "orders.cuh"
#include "shapes.cuh"

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> programs = {
        {"padded_batch", padded_batch},
        {"junk_in_padding", junk_in_padding},
        {"extra_copies", extra_copies},
        {"fewer_copies", fewer_copies},
        {"other_split_counts", other_split_counts},
        {"upper_bound_grid", upper_bound_grid},
        {"other_gemm", other_gemm},
        {"fused_graph", [] { fusion(replay); }},
        {"other_addresses", other_addresses},
        {"warm_up_passes", warm_up_passes},
        {"generator_by_pointer", [] { draw_random(1, true); }},
        {"capturable_optimiser", capturable_optimiser},
        {"scratch_junk", scratch_junk},
        {"atomics_order", atomics_order},
        {"side_streams", side_streams},
        {"no_op_nodes", no_op_nodes},
        {"eager_steps_between", eager_steps_between},
        {"fused_eager_run", [] { fusion(!replay); }},
        {"fused_gain", fused_gain},
        {"cancelling_sums", cancelling_sums},
        {"slight_decay", slight_decay},
        {"other_seed", [] { draw_random(replay ? 2 : 1, !bug); }},
    };
    if (argc < 3 || !programs.count(argv[1])) {
        fprintf(stderr, "usage: %s PROGRAM eager|replay [bug]\n", argv[0]);
        return 2;
    }
    replay = argv[2] == std::string("replay");
    bug = replay && argc > 3 && argv[3] == std::string("bug");
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    programs.at(argv[1])();
    CHECK(cudaGetLastError());
    return 0;
}
