"""The targets of docs/speed.md that counters can check cheaply, and that its benchmarks run."""

import math

import pytest

from benchmarks import gpu as on_gpu
from benchmarks import program as benchmark
from benchmarks._traffic import in_period, in_steps, share, totals
from harness import Recording, compare, program
from harness.inspecting import variables_in

DECODER = (benchmark("decoder"), "replay", "context=64")


@pytest.mark.standin
def test_a_chain_gets_one_probe_a_node_and_no_synchronisation(gpu):
    command = (benchmark("launches"), "replay", "kernels=100")
    plain, recorded = (in_steps(gpu, command, 1, 2, record=record) for record in (False, True))
    assert 1 < recorded["probes", "launches"] / plain["nodes_run"] <= 1.05
    assert recorded["synchronisations"] == plain["synchronisations"]


@pytest.mark.standin
def test_one_probe_reads_what_two_neighbours_share_once(gpu):
    counts = in_steps(gpu, (program("deep_model"), "replay"), 1, 1, record=True)
    # Each of 32 kernels has an output before and after. With its input, that would make three.
    assert 2 * 32 < counts["probes", "bytes_read"] / (8192 * 4) < 3 * 32


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_a_step_that_is_not_sampled_has_no_probe(gpu, mode):
    command = (benchmark("launches"), mode, "kernels=5")
    counts = in_steps(gpu, command, 1, 3, record=True, env={"PHASESHIM_EVERY": 64})
    assert (counts["probes", "launches"], counts["program", "launches"]) == (0, 3 * (5 + 1))


@pytest.mark.standin
@pytest.mark.volume
def test_a_decoders_probes_read_little_once_its_weights_rest(gpu):
    counts = in_period(gpu, DECODER, {"PHASESHIM_RING": "768K"})
    # One step of 32 reads all the weights.
    assert 1 / 32 < share(counts, "bytes_read") <= 0.15


@pytest.mark.standin
def test_a_replayed_operation_takes_at_most_100_bytes(gpu):
    counts = in_steps(gpu, (program("deep_model"), "replay"), 1, 1, record=True)
    assert 50 < counts["report"] / counts["program", "launches"] <= 100


@pytest.mark.standin
def test_a_cache_of_100_times_the_budget_is_caught_at_its_reader_and_then_its_writer(gpu):
    budget = {"PHASESHIM_MAX_DIGEST": "90K"}

    def record(mode, env):
        return gpu.record(program("large_cache"), mode, env=budget | env)

    runs = [record(mode, {}) for mode in ("eager", "replay")]
    first = compare(*(run.report for run in runs))
    cache_bytes = max(record["bytes"] for record in Recording(runs[0].report).of_type("alloc"))
    assert cache_bytes >= 100 * (90 << 10)
    assert totals(runs[1])["probes", "bytes_read"] < cache_bytes / 10
    root = first["findings"][0]
    assert (first["verdict"], root["short_op"], root["inputs"]) == ("diverged", "take", "unchecked")
    assert first["coverage"]["partly"] > 0

    asked = {mode: variables_in(variables) for mode, variables in first["second_run"].items()}
    second = compare(*(record(mode, asked[mode]).report for mode in ("eager", "replay")))
    assert second["findings"][0]["short_op"] == "put"


def test_the_benchmark_of_hashing_runs(gpu):
    (figure,) = on_gpu.hashing(gpu, 1)
    assert 0 < figure.value < math.inf


@pytest.mark.pytorch
@pytest.mark.volume
def test_the_benchmark_of_a_decoder_runs(gpu):
    figures = on_gpu.decoder(gpu, on_gpu.TINY, 2, ways=("digest",))
    *times, lost, seen = (figure.value for figure in figures)
    assert all(0 < time < math.inf for time in times)
    assert lost == 0
    assert seen > 80
