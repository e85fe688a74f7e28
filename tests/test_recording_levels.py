"""The levels, and the selection of steps and kernels: what is probed, and what that costs."""

import pytest

from harness import Recording, floats, printed, program
from harness.values import region_hash

PIPELINE = program("pipeline")
STEPS = 7

both_modes = pytest.mark.parametrize("mode", ["eager", "replay"])
both_downloads = pytest.mark.parametrize("download", ["blocking", "async"])


def record(gpu, *words, **settings):
    env = {f"PHASESHIM_{name}": value for name, value in settings.items()}
    run = gpu.record(PIPELINE, f"steps={STEPS}", *words, env=env)
    expected = [floats(4 * (step + i) for i in range(100)) for step in range(1, STEPS + 1)]
    assert (printed(run), run.stderr) == (expected, "")
    return run


def probed(recording):
    return [(op["step"], op["name"]) for op in recording.of_kind("kernel") if "out" in op]


def probe_launches(run):
    kernels = run.counters["kernels"]
    return sum(kernels[name]["launches"] for name in kernels if name.startswith("phaseshim_probe"))


@both_modes
@both_downloads
def test_digest_level_keeps_the_values_of_downloads_alone(gpu, mode, download):
    run = record(gpu, mode, download, LEVEL="digest")
    recording = Recording(run.report)
    assert recording.outputs("kernel") == [None] * 2 * STEPS
    assert recording.outputs("download") == printed(run)
    hashes = [recording.output(op).hash for op in recording.of_kind("download")]
    assert hashes == [region_hash(values) for values in printed(run)]


@both_modes
@both_downloads
def test_trace_level_keeps_launches_and_downloads(gpu, mode, download):
    run = record(gpu, mode, download, LEVEL="trace")
    recording = Recording(run.report)
    assert len(recording.of_kind("kernel")) == 2 * STEPS
    assert probed(recording) == []
    assert recording.outputs("download") == printed(run)


def test_off_writes_nothing(gpu):
    record(gpu, "replay", LEVEL="off")
    assert not list(gpu.folder.iterdir())


@both_modes
@both_downloads
@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"EVERY": 3}, [1, 4, 7]),
        ({"STEPS": "5"}, [5]),
        ({"STEPS": "2-3"}, [2, 3]),
        ({"STEPS": "4-", "EVERY": 2}, [4, 6]),
    ],
    ids=str,
)
def test_only_selected_steps_are_probed(gpu, mode, download, settings, steps):
    run = record(gpu, mode, download, **settings)
    recording = Recording(run.report)
    assert probed(recording) == [(step, name) for step in steps for name in ("scale", "add")]
    assert recording.outputs("download") == printed(run)
    assert recording.is_whole


@both_modes
@pytest.mark.parametrize(
    ("globs", "names"), [("add(*", ["add"]), ("x|scale*", ["scale"]), ("none", [])]
)
def test_only_selected_kernels_are_probed(gpu, mode, globs, names):
    recording = Recording(record(gpu, mode, KERNELS=globs).report)
    assert probed(recording) == [(step, name) for step in range(1, STEPS + 1) for name in names]


@both_modes
def test_a_kernel_can_end_the_step(gpu, mode):
    recording = Recording(record(gpu, mode, STEP_KERNEL="scale*").report)
    steps = [(op["step"], op["name"]) for op in recording.operations]
    assert steps[4:10] == [
        *((1, "scale"), (2, "add"), (2, "download")),
        *((2, "upload"), (2, "scale"), (3, "add")),
    ]


@pytest.mark.standin
@both_modes
@pytest.mark.parametrize("settings", [{"LEVEL": "trace"}, {"STEPS": "100"}], ids=str)
def test_an_unprobed_step_costs_the_device_nothing(gpu, mode, settings):
    assert (
        record(gpu, mode, **settings).counters["kernels"]
        == (gpu.run(PIPELINE, f"steps={STEPS}", mode).counters["kernels"])
    )


@pytest.mark.standin
@both_modes
def test_an_unprobed_step_reads_only_its_asynchronous_download(gpu, mode):
    run = record(gpu, mode, "async", LEVEL="trace")
    # A graph's frame is opened and published by probes that read nothing.
    assert probe_launches(run) == STEPS * (3 if mode == "replay" else 1)
    assert run.counters["kernels"]["phaseshim_probe_few"]["bytes_read"] < STEPS * 2 * 400


@pytest.mark.standin
@both_modes
def test_a_probed_step_takes_few_probes_for_two_kernels(gpu, mode):
    # Two for each direct launch; in a graph one for each edge and end, and two around it.
    assert probe_launches(record(gpu, mode, EVERY=3)) == 3 * (5 if mode == "replay" else 4)


@pytest.mark.standin
@both_modes
@both_downloads
def test_no_synchronisation_is_added(gpu, mode, download):
    plain = gpu.run(PIPELINE, f"steps={STEPS}", mode, download)
    recorded = record(gpu, mode, download)
    assert recorded.counters["synchronisations"] == plain.counters["synchronisations"]
