"""What CUPTI adds to a recording, and that the shim does without it or steps aside if it must."""

import ctypes.util
import time
from pathlib import Path

import pytest

from harness import BUILD, Recording, attached, floats, printed, program, record_unharmed
from harness.gpu import TIMEOUT
from harness.paths import toolkit

TIMING = {"PHASESHIM_CUPTI": "timing"}
STANDIN_DRIVER = BUILD / "tests/standin/driver"
# on-standin preloads CUPTI for PyTorch's sake. After this prefix, the shim has to find it.
UNLOADED = ("sh", "-c", 'LD_PRELOAD=${LD_PRELOAD%"$ON_STANDIN_PRELOAD"} exec "$@"', "sh")
DOUBLED = floats(range(2, 202, 2))


def states(recording):
    return [record["state"] for record in recording.of_type("cupti")]


def loaded_cupti(recording):
    paths = [Path(library["path"]) for library in recording.of_type("libraries")[-1]["loaded"]]
    return [path for path in paths if path.name.startswith("libcupti")]


def times_of(recording, op):
    """The records of a kernel's device time."""
    ids = {op.get("node_id"), op.get("first_node_id", op.get("node_id"))}
    launch = [t for t in recording.of_type("time") if t["correlation"] == op["correlation"]]
    return [t for t in launch if "own" not in t and t.get("node_id") in ids]


def test_operations_and_nodes_have_ids_by_default(gpu):
    run, recording = record_unharmed(gpu, *UNLOADED, program("timed_graphs"))
    ids = [record["correlation"] for record in attached(recording).of_type("op", "replay")]
    assert len(ids) == 12
    assert ids == sorted(set(ids))
    nodes = [node["node_id"] for node in recording.of_type("node")]
    assert len(set(nodes)) == len(nodes) == 3 * 7
    assert len(recording.of_type("module")) >= 2
    assert not recording.of_type("bypass", "time")
    assert (recording.is_whole, run.stderr) == (True, "")


@pytest.mark.parametrize("level", ["values", "trace"])
def test_each_kernel_of_a_replay_is_timed_once_and_in_order(gpu, level):
    env = {**TIMING, "PHASESHIM_LEVEL": level}
    _, recording = record_unharmed(gpu, *UNLOADED, program("timed_graphs"), env=env)
    kernels = attached(recording).of_kind("kernel")
    assert [len(times_of(recording, op)) for op in kernels] == [1] * (1 + 4 * 5)

    for replay in range(1, 5):
        spans = [times_of(recording, op)[0] for op in kernels if op.get("replay") == replay]
        grids = [op["grid"][0] for op in kernels if op.get("replay") == replay]
        first, second = spans[:2]
        by_grid = dict(zip(grids, spans, strict=True))
        assert first["start"] <= first["end"] <= second["start"]
        assert second["end"] <= min(by_grid[3]["start"], by_grid[4]["start"])
        assert by_grid[4]["end"] <= by_grid[5]["start"]

    own = [t for t in recording.of_type("time") if "own" in t]
    assert len(recording.of_type("time")) - len(own) == len(kernels)
    assert len(own) > len(kernels) if level == "values" else not own


@pytest.mark.standin
def test_times_show_the_order_in_which_branches_really_ran(gpu):
    orders = set()
    for seed in range(3):
        run = gpu.record(program("timed_graphs"), env={**TIMING, "STANDIN_SEED": seed})
        recording = Recording(run.report)
        starts = {
            (op["replay"], op["grid"][0]): times_of(recording, op)[0]["start"]
            for op in recording.of_kind("kernel")[1:]
        }
        orders |= {starts[replay, 3] < starts[replay, 4] for replay in range(1, 5)}
    assert orders == {True, False}


@pytest.mark.standin
def test_dropped_times_are_counted(gpu):
    run = gpu.record(program("timed_graphs"), env={**TIMING, "STANDIN_CUPTI": "lossy"})
    recording = Recording(run.report)
    lost = sum(record["count"] for record in recording.of_type("times_lost"))
    ran = sum(kernel["launches"] for kernel in run.counters["kernels"].values())
    assert lost == ran // 4
    assert len(recording.of_type("time")) == ran - lost
    assert recording.is_whole


@pytest.mark.standin
def test_kernels_that_have_not_begun_at_exit_are_counted(gpu):
    env = {**TIMING, "PHASESHIM_LEVEL": "trace", "STANDIN_DELAY_MS": 5000}
    recording = Recording(gpu.record(program("timed_graphs"), "leave", env=env).report)
    assert sum(record["count"] for record in recording.of_type("times_lost")) == 3


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["auto", "timing"])
def test_the_recording_outlives_a_fatal_error_in_cupti(gpu, mode):
    env = {"PHASESHIM_CUPTI": mode, "STANDIN_CUPTI": "fatal"}
    run, recording = record_unharmed(gpu, program("timed_graphs"), env=env)
    assert states(recording) == ["attached", "refused"]
    (line,) = run.stderr.splitlines()
    assert "shut itself down with CUPTI_ERROR_OUT_OF_MEMORY" in line
    has_ids = ["correlation" in replay for replay in recording.of_type("replay")]
    assert has_ids == [True, False, False, False]
    assert recording.is_whole


@pytest.mark.standin
def test_times_reach_the_report_of_a_program_that_is_killed(gpu):
    process = gpu.start(program("timed_graphs"), "wait", record=True, env=TIMING)
    for _ in range(4):
        process.read_line()
    deadline = time.monotonic() + TIMEOUT
    while True:
        lines = process.report.read_text().splitlines()
        if sum('"t":"time"' in line and '"own"' not in line for line in lines) == 21:
            break
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert process.kill().status < 0


def test_off_leaves_the_library_unloaded(gpu):
    run = gpu.record(*UNLOADED, program("routes"), env={"PHASESHIM_CUPTI": "off"})
    recording = Recording(run.report)
    assert states(recording) == ["off"]
    assert not loaded_cupti(recording)
    assert not any("correlation" in record for record in recording.records)


def record_without(gpu, state, *command, **env):
    """Gives stderr's lines and the recording, having checked that all else is recorded as usual."""
    run = gpu.record(*UNLOADED, *command, program("routes"), env=env)
    recording = Recording(run.report)
    assert states(recording) == [state]
    assert recording.is_whole
    assert recording.outputs("kernel") == printed(run) == [DOUBLED]
    return run.stderr.splitlines(), recording


@pytest.mark.standin
def test_under_another_tool_it_says_so_once(gpu):
    (line,), _ = record_without(gpu, "taken", STANDIN_CUPTI="taken")
    assert "without CUPTI, which another tool holds" in line


@pytest.mark.standin
@pytest.mark.parametrize(("mode", "lines"), [("auto", 0), ("timing", 1)])
def test_a_missing_library_is_mentioned_only_to_one_who_asked_for_times(gpu, mode, lines):
    if ctypes.util.find_library("cupti") == "libcupti.so.12":
        pytest.skip("this machine has CUPTI 12")
    command = ("env", f"LD_LIBRARY_PATH={STANDIN_DRIVER}")
    env = {"STANDIN_DRIVER_VERSION": 12040, "PHASESHIM_CUPTI": mode}
    said, _ = record_without(gpu, "absent", *command, **env)
    assert len(said) == lines


@pytest.mark.standin
@pytest.mark.checkout
def test_nvidias_library_refuses_without_a_gpu(gpu):
    (library, *_) = toolkit().glob("**/libcupti.so.13")
    command = ("env", f"LD_LIBRARY_PATH={STANDIN_DRIVER}:{library.parent}")
    (line,), recording = record_without(gpu, "refused", *command, STANDIN_FAIL="cuGetExportTable")
    assert loaded_cupti(recording) == [library.resolve()]
    assert "without CUPTI, which answers CUPTI_ERROR_" in line


def test_the_preload_does_not_pose_as_cupti(gpu):
    run, _ = record_unharmed(gpu, *UNLOADED, program("cupti_absence"))
    assert set(run.stdout.split()) == {b"absent"}


@pytest.mark.parametrize(
    "client", ["cupti_client", pytest.param("cupti_client_linked", marks=pytest.mark.standin)]
)
@pytest.mark.parametrize("mode", ["auto", "timing"])
@pytest.mark.parametrize(
    ("word", "seen", "expected"),
    [
        ("later", b"1 launches, 1 records", ["attached", "yielded"]),
        ("activity", b"0 launches, 1 records", ["attached", "yielded"]),
        ("first", b"1 launches, 1 records", ["yielded"]),
    ],
)
def test_a_program_that_wants_cupti_gets_it(gpu, client, mode, word, seen, expected):
    run = gpu.record(program(client), word, env={"PHASESHIM_CUPTI": mode}, check=False)
    if run.status == 77:
        pytest.skip("this machine has no libcupti.so.13")
    recording = Recording(run.report)
    assert (run.status, run.stdout.splitlines()[-1]) == (0, seen)
    assert states(recording) == expected
    assert len(run.stderr.splitlines()) == (mode == "timing")

    before, after = recording.of_kind("kernel")
    assert ("correlation" in before, "correlation" in after) == (word != "first", False)
    assert recording.output(after).values == floats(range(4, 204, 2))
    assert recording.is_whole
    if mode == "timing" and word != "first":
        assert len(times_of(recording, before)) == 1


@pytest.mark.pytorch
def test_torch_profiler_still_sees_kernels(gpu):
    run, recording = record_unharmed(gpu, program("torch_profiler.py"), env=TIMING)
    assert b"MulFunctor" in run.stdout
    assert states(recording)[-1] == "yielded"
    assert recording.is_whole
