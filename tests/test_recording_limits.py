"""The ring and the disk are finite. What does not fit is marked, unless the program is to wait."""

import pytest

from benchmarks import graphs
from harness import Recording, floats, printed, program, record_unharmed

SMALL_RING = {"PHASESHIM_RING": "64K"}

both_modes = pytest.mark.parametrize("mode", ["eager", "replay"])


def disk_use(run):
    return sum(path.stat().st_size for path in run.report.parent.glob(run.report.name + "*"))


@pytest.mark.parametrize(("pieces", "kib"), [(100, 64), (1, 6400), (800, 8)])
def test_uploading_100_times_the_ring_drops_nothing(gpu, pieces, kib):
    run = gpu.record(program("bulk_upload"), f"pieces={pieces}", f"kib={kib}", env=SMALL_RING)
    recording = Recording(run.report)
    assert recording.is_whole
    assert len({op["out"][0][4] for op in recording.of_kind("upload")[:-1]}) == pieces
    assert recording.outputs("kernel") == printed(run)
    assert disk_use(run) < 1 << 20


@both_modes
def test_launches_return_while_the_device_is_stuck(gpu, mode):
    recording = Recording(gpu.record(program("backlog"), mode).report)
    assert recording.is_whole
    assert recording.outputs("kernel") == [floats(range(n, n + 1024)) for n in range(1, 101)]


@both_modes
def test_a_full_ring_gives_up_values_and_then_drops(gpu, mode):
    run, recording = record_unharmed(gpu, program("backlog"), mode, env=SMALL_RING)
    kernels = recording.of_kind("kernel")
    kept = [recording.output(op) for op in kernels if "dropped" not in op]
    assert 0 < len(kept) < len(kernels) == 100
    assert all(("dropped" in op) != ("out" in op) for op in kernels)
    assert kept[0].values == floats(range(1, 1025))
    assert kept[-1].digests
    assert recording.outputs("download") == printed(run)


def test_values_give_way_to_digests_at_half_the_disk_cap(gpu):
    words = ("steps=16", "count=4000")
    run = gpu.record(program("pipeline"), *words, env={"PHASESHIM_DISK": "512K"})
    recording = Recording(run.report)
    assert recording.is_whole
    assert recording.outputs("kernel")[0] is not None
    assert recording.outputs("kernel")[-1] is None
    assert recording.outputs("download") == printed(run)


@pytest.mark.parametrize(
    "command", [("pipeline", "steps=200"), ("backlog", "launches=100")], ids=lambda words: words[0]
)
def test_recording_stops_at_the_disk_cap(gpu, command):
    name, length = command
    run, recording = record_unharmed(gpu, program(name), length, env={"PHASESHIM_DISK": "64K"})
    (line,) = run.stderr.splitlines()
    assert "raise PHASESHIM_DISK" in line
    assert (recording.state, len(recording.gaps)) == ("lost", 1)
    assert disk_use(run) < 80 << 10


@pytest.mark.parametrize("steps", [5, 300], ids=["at-exit", "midway"])
def test_a_full_disk_leaves_a_valid_report_that_says_so(gpu, steps):
    run, recording = record_unharmed(gpu, program("pipeline"), f"steps={steps}", "file_limit=6000")
    (line,) = run.stderr.splitlines()
    assert "cannot write the report" in line
    assert recording.state == "lost"


@pytest.mark.standin
@pytest.mark.volume
def test_graphs_that_are_never_launched_cost_little_memory_and_no_device_work(gpu):
    memory, device_work = graphs.many_graphs(gpu)
    assert (memory.is_met, device_work.value) == (True, 0), memory


WAITING = SMALL_RING | {"PHASESHIM_WHEN_FULL": "wait"}


@both_modes
def test_waiting_for_a_slow_disk_keeps_every_value(gpu, mode):
    env = WAITING | {"LD_PRELOAD": program("slow_disk.so")}
    run = gpu.record(program("pipeline"), mode, "steps=200", env=env)
    recording = Recording(run.report)
    assert recording.is_whole
    assert recording.outputs("kernel")[1::2] == printed(run)


@both_modes
def test_waiting_ends_when_the_device_waits_for_the_program(gpu, mode):
    _, recording = record_unharmed(gpu, program("backlog"), mode, env=WAITING)
    kernels = recording.of_kind("kernel")
    assert 0 < sum("dropped" in op for op in kernels) < len(kernels) == 100


@pytest.mark.standin
@pytest.mark.volume
def test_the_queue_stops_at_its_budget(gpu):
    run = gpu.record(program("backlog"), "launches=150000", env=SMALL_RING)
    (line,) = run.stderr.splitlines()
    assert "PHASESHIM_WHEN_FULL=wait" in line
    assert printed(run) == [floats(range(150_000, 150_000 + 1024))]
    with run.report.open() as report:
        assert '"state":"lost"' in report.readline()
