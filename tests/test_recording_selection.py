"""Choosing what to probe: by range, by graph, from an arming point, and by watching a tensor."""

import signal

import pytest

from harness import Recording, program, record_unharmed

SCRIPT = program("phase_script")


def environment(settings):
    return {f"PHASESHIM_{name}": value for name, value in settings.items()}


def probed(recording):
    return [(op["step"], op["name"][0]) for op in recording.of_kind("kernel") if "in" in op]


def record(gpu, script, **settings):
    run, recording = record_unharmed(gpu, SCRIPT, *script.split(), env=environment(settings))
    assert (run.stderr, recording.is_whole) == ("", True)
    return recording


def test_ranges_select_launches_and_nodes(gpu):
    recording = record(gpu, "s<Ra<Qi>><Ps> p [s<Ra>i] g1 p <R g1 > p", RANGES="X|R")
    assert probed(recording) == [(1, "a"), (1, "i"), (2, "a"), (3, "s"), (3, "a"), (3, "i")]


@pytest.mark.parametrize(("graphs", "kernels"), [("2", "ai"), ("1,3", "sisi"), ("2-", "aii")])
def test_graphs_are_selected_by_their_number_and_direct_launches_are_not(gpu, graphs, kernels):
    recording = record(gpu, "[ss] [a] [i] d1 g1 g2 g3 g1 i p", GRAPHS=graphs)
    assert "".join(name for _, name in probed(recording)) == kernels
    assert [note["number"] for note in recording.of_type("instantiate")][:3] == [1, 2, 3]


def test_the_window_counts_from_where_the_program_arms(gpu):
    script = "s p [a] g1 p A g1 p s p g1 p s p A i p i p i p"
    recording = record(gpu, script, ARM="api", STEPS="2-3")
    assert probed(recording) == [(4, "s"), (5, "a"), (8, "i"), (9, "i")]
    assert [note["step"] for note in recording.of_type("arm")] == [3, 7]


def test_before_arming_memory_captures_and_read_backs_are_still_recorded(gpu):
    recording = record(gpu, "s p [a] g1 p", ARM="api")
    assert not probed(recording)
    assert len(recording.of_type("alloc")) == len(recording.outputs("download")) == 2
    assert len(recording.of_type("capture", "graph", "node")) == 3


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGUSR2"])
def test_a_signal_arms(gpu, name):
    process = gpu.start(SCRIPT, "s", "w", "p", "a", "p", record=True, env={"PHASESHIM_ARM": name})
    process.read_line()
    process.popen.send_signal(getattr(signal, name))
    assert probed(Recording(process.wait().report)) == [(2, "a")]


def test_a_signal_that_the_program_has_taken_is_left_to_it(gpu):
    code = "import ctypes, signal; signal.signal(signal.SIGUSR1, print); "
    code += "ctypes.CDLL('libcuda.so.1').cuMemFree_v2(0); signal.raise_signal(signal.SIGUSR1)"
    run = gpu.record(gpu.machine.python, "-c", code, env={"PHASESHIM_ARM": "SIGUSR1"})
    assert run.stdout.startswith(b"%d " % signal.SIGUSR1)
    assert "has taken the signal" in run.stderr


def test_python_arms_before_its_first_cuda_call(gpu):
    code = "import phaseshim, runpy, sys; phaseshim.arm(); runpy.run_path(sys.argv[1])"
    command = (gpu.machine.python, "-c", code, program("python_lines.py"))
    _, recording = record_unharmed(gpu, *command, env={"PHASESHIM_ARM": "api"})
    assert all("out" in op for op in recording.of_kind("memset"))


@pytest.mark.parametrize(
    ("name", "value"),
    [("GRAPHS", "0"), ("GRAPHS", "1,"), ("GRAPHS", "3-2"), ("ARM", "SIGKILL"), ("WATCH", "cache")],
)
def test_a_bad_value_is_refused_by_name(gpu, name, value):
    run, recording = record_unharmed(gpu, SCRIPT, "s", "p", env=environment({name: value}))
    assert f"PHASESHIM_{name}={value} is not valid" in run.stderr
    assert recording.state == "lost"


def watched_writes(recording):
    """For each kernel, the span of the watched tensor that it changed, if it was looked at."""
    spans = []
    for op in recording.of_kind("kernel"):
        watched = [i for i, region in enumerate(op["regions"]) if "watched" in region]
        changes = [range(begin, end) for i, _, begin, end, _ in op.get("out", []) if i in watched]
        spans.append((changes or [range(0)])[0] if watched else None)
    return spans


@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_a_watch_records_every_writer_whatever_else_is_selected(gpu, mode):
    env = environment({"WATCH": 1, "MAX_DIGEST": "10K", "KERNELS": "none"})
    _, recording = record_unharmed(gpu, program("watched_cache"), mode, "mib=1", env=env)
    size = 1 << 20
    first, last, through_table, untouched = watched_writes(recording)
    assert (0 in first, size - 1 in last, size // 2 in through_table) == (True, True, True)
    assert max(map(len, (first, last, through_table))) <= size // 256
    assert (untouched, recording.is_whole) == (range(0), True)


def test_a_watch_on_a_large_tensor_follows_the_kernels_that_point_into_it(gpu):
    env = environment({"WATCH": 1, "RING": "4M"})
    recording = Recording(gpu.record(program("watched_cache"), "replay", "mib=65", env=env).report)
    first, last, *others = watched_writes(recording)
    assert (0 in first, (65 << 20) - 1 in last, others) == (True, True, [None, None])
    assert recording.is_whole
