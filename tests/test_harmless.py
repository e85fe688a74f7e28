"""No harmless difference alarms, and none hides a real bug beside it."""

import functools
import json
import re

import pytest

from harness import BUILD, REPO, compare

HARMLESS = BUILD / "tests/harmless/harmless"
LEVELS = ("values", "digest")

# For each harmless difference: its program here, and one of the corpus or the cases that has it.
DIFFERENCES = {
    "Padded batch": ("padded_batch", "corpus/deep_bfloat16.py"),
    "NaN or junk in padding rows": ("junk_in_padding", "cases/padded_batch.py"),
    "Extra copies": ("extra_copies", "corpus/piecewise_server.py"),
    "Fewer copies": ("fewer_copies", "corpus/device_feedback.cuh"),
    "Other split counts": ("other_split_counts", "corpus/split_attention.py"),
    "Upper-bound grids": ("upper_bound_grid", "corpus/upper_bound_grid.cuh"),
    "Another GEMM algorithm": ("other_gemm", "corpus/large_logits.py"),
    "Compile on or off": ("fused_graph", "corpus/fused_layers.py"),
    "Other addresses": ("other_addresses", "corpus/pointer_table.cuh"),
    "Warm-up passes": ("warm_up_passes", "corpus/checked_warm_up.py"),
    "Philox offsets by pointer": ("generator_by_pointer", "cases/sampling.py"),
    "Capturable optimisers": ("capturable_optimiser", "corpus/capturable_adam.py"),
    "Scratch junk": ("scratch_junk", "corpus/pointer_table.cuh"),
    "Atomics order": ("atomics_order", "corpus/append_order.cuh"),
    "Side streams": ("side_streams", "corpus/parallel_experts.py"),
    "No-op nodes": ("no_op_nodes", "corpus/append_order.cuh"),
    "Eager steps between replays": ("eager_steps_between", "corpus/piecewise_server.py"),
}
PROGRAMS = [program for program, _ in DIFFERENCES.values()] + ["fused_eager_run", "fused_gain"]

# The kernel that reads the stale gain, where that is not `amplify`.
READERS = {
    "upper_bound_grid": "amplify_live_rows",
    "other_addresses": "amplify_listed_rows",
    "atomics_order": "sum_listed",
    "fused_gain": "project_amplify",
}
each_program = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in PROGRAMS]
)


def shuffled(mode):
    """Gives each mode other junk and another order of atomics on the stand-in."""
    seed = 1 + ["eager", "replay", "replay bug", "eager again"].index(mode)
    return {"STANDIN_SEED": seed, "STANDIN_ATOMICS": seed}


@pytest.fixture(scope="module")
def run(module_gpu):
    @functools.cache
    def record(name, mode, level):
        env = {**shuffled(mode), "PHASESHIM_LEVEL": level}
        return module_gpu.record(HARMLESS, name, *mode.split(), env=env)

    return record


def printed(run):
    return [value for line in run.stdout.splitlines() for value in json.loads(line)]


# Another order of atomics changes the last bits, with the shim or without.
@pytest.mark.volume
@each_program
def test_shim_leaves_the_output_alone(module_gpu, run, name):
    for mode in ("eager", "replay"):
        plain = printed(module_gpu.run(HARMLESS, name, mode, env=shuffled(mode)))
        expected = pytest.approx(plain, abs=1e-4) if name == "atomics_order" else plain
        assert printed(run(name, mode, "values")) == expected


@each_program
def test_printed_results_differ_only_with_the_bug(run, name):
    eager = pytest.approx(printed(run(name, "eager", "values")), abs=1e-4)
    assert printed(run(name, "replay", "values")) == eager
    assert printed(run(name, "replay bug", "values")) != eager


@each_program
@pytest.mark.parametrize("level", LEVELS)
def test_harmless_difference_matches(run, name, level):
    answer = compare(run(name, "eager", level).report, run(name, "replay", level).report)
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["compared"] >= 10


@each_program
@pytest.mark.parametrize("level", LEVELS)
def test_bug_beside_it_is_found(run, name, level):
    answer = compare(run(name, "eager", level).report, run(name, "replay bug", level).report)
    assert answer["verdict"] == "diverged", answer
    root = answer["findings"][0]
    assert (root["short_op"], root["replay"]) == (READERS.get(name, "amplify"), 3)


@each_program
def test_second_eager_run_changes_neither_verdict(run, name):
    eager, second, correct, wrong = (
        run(name, mode, "values").report
        for mode in ("eager", "eager again", "replay", "replay bug")
    )
    answer = compare("--noise", second, eager, correct)
    assert answer["verdict"] == "match", answer
    assert compare("--noise", second, eager, wrong)["findings"][0]["replay"] == 3


@pytest.mark.checkout
def test_manual_ties_each_difference_to_programs_that_must_match():
    manual = (REPO / "docs/judging.md").read_text()
    rows = re.findall(r"^\| ([^|]+) \|[^|]+\| `(\w+)` \| `([\w/.]+)` \|$", manual, re.MULTILINE)
    assert {name: (here, elsewhere) for name, here, elsewhere in rows} == DIFFERENCES
    assert len(rows) == 17
    for _, _, elsewhere in rows:
        path = REPO / "tests" / elsewhere
        assert path.exists()
        expected = json.loads(path.with_name("expected.json").read_text())
        assert expected[path.stem]["verdict"] == "match"


@pytest.mark.standin
def test_the_seed_decides_the_order_of_atomic_sums(gpu):
    first, again, other = (
        gpu.run(HARMLESS, "slight_decay", "eager", env={"STANDIN_ATOMICS": seed}).stdout
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.pytorch
def test_one_wrong_element_stands_out_from_32_noisy_layers(gpu):
    script = REPO / "tests/harmless/deep_atomics.py"
    eager, correct, wrong = (
        gpu.record(script, *mode.split(), env=shuffled(mode)).report
        for mode in ("eager", "replay", "replay bug")
    )
    answer = compare(eager, correct)
    assert answer["verdict"] == "match", answer
    assert "through rounding alone" in " ".join(answer["notes"])
    (root,) = compare(eager, wrong)["findings"]
    assert (root["range"], root["replay"]) == ("layer 20", 2)
    assert (root["differing"], root["index"][-2:]) == (1, [1, 19])
