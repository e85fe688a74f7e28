"""The shim sees a launch however the program reaches the driver, and disturbs no other look-up."""

import struct

import pytest

from harness import CORE, PRELOAD, Recording, floats, printed, program, record_unharmed

LEGACY_STREAM, PER_THREAD_STREAM = "1", "2"
LOOKUPS = (program("lookups"), program("lookups_plugin.so"))


def recorded_launch(gpu, *words):
    run = gpu.record(program("routes"), *words)
    recording = Recording(run.report)
    (launch,) = recording.of_kind("kernel")
    doubled = floats(range(2, 202, 2))
    assert (printed(run), run.stderr) == ([doubled], "")
    assert recording.is_whole
    assert recording.output(launch).values == doubled
    return recording, launch


@pytest.mark.parametrize("route", ["linked", "dlsym", "resolver", "resolver-v2", "runtime"])
@pytest.mark.parametrize(
    ("form", "stream"), [("legacy", LEGACY_STREAM), ("per-thread", PER_THREAD_STREAM)]
)
def test_launch_is_seen_by_each_route(gpu, route, form, stream):
    _, launch = recorded_launch(gpu, route, form)
    assert launch["stream"] == stream


@pytest.mark.parametrize(
    ("form", "stream"), [("legacy", LEGACY_STREAM), ("per-thread", PER_THREAD_STREAM)]
)
@pytest.mark.parametrize(
    "words",
    [
        "params",
        "extra",
        "cooperative",
        "config",
        "config extra",
        "config cooperative",
        "config cluster",
        "config programmatic",
        "library",
        "library extra",
        "library config",
        "library cooperative",
        "library converted",
        "listed",
    ],
)
def test_each_form_of_launch_is_described(gpu, words, form, stream):
    recording, launch = recorded_launch(gpu, *words.split(), form)
    assert launch["stream"] == stream
    (kernel,) = recording.of_type("kernel")
    assert kernel["name"] == "scale(float*, float const*, float, unsigned int)"
    assert kernel["params"] == [[0, 8], [8, 8], [16, 4], [20, 4]]
    assert (launch["grid"], launch["block"]) == ([2, 1, 1], [64, 1, 1])

    pointers = [int(region["at"], 16) for region in launch["regions"]]
    assert recording.values.blob(launch["args"]).values == struct.pack("<QQfI", *pointers, 2, 100)
    described = [(region["arg"], region["bytes"], region["dtype"]) for region in launch["regions"]]
    assert described == [([0], 400, "float32"), ([8], 400, "float32")]


@pytest.mark.parametrize(
    ("words", "second"), [("tiled", 65536), ("im2col", 65536), ("replaced", 131072)]
)
def test_a_tensor_map_gives_its_tensor_as_a_region(gpu, words, second):
    # Its kernel is empty, so a signature would rule out the plain pointer.
    env = {"PHASESHIM_SIGNATURES": "off"}
    _, recording = record_unharmed(gpu, program("routes_and_memory/tensor_maps"), words, env=env)
    (kernel,) = recording.of_type("kernel")
    _, (alone, _), (bundle, _) = kernel["params"]
    direct, replayed = recording.of_kind("kernel")
    last_row = 3 * 128 + 1024
    for launch in direct, replayed:
        described = [
            (region["arg"], region.get("offset"), region["bytes"], region.get("dtype"))
            for region in launch["regions"]
        ]
        assert described == [
            ([alone], 4096, last_row + 16 * 2, "bfloat16"),
            ([bundle], None, 400, None),
            ([bundle + 128], second, last_row + 16 * 4, "float32"),
        ]
        assert all(launch["in"])


def test_lookups_are_as_without_the_shim(gpu):
    assert gpu.run(*LOOKUPS).stdout == gpu.record(*LOOKUPS).stdout == b"ok\n"


@pytest.mark.standin
def test_recording_leaves_errno_and_dlerror_alone(gpu):
    _, recording = record_unharmed(gpu, *LOOKUPS, "errno")
    assert recording.of_kind("memset")


def test_refused_calls_get_the_drivers_answer_and_are_not_recorded(gpu):
    run, recording = record_unharmed(gpu, program("refused_calls"))
    assert b"0" not in run.stdout.splitlines()
    assert [op["name"] for op in recording.operations] == ["upload", "increment", "download"]
    assert recording.is_whole


def test_programs_that_only_inherit_the_preload_notice_nothing(gpu):
    script = "ls | sort; echo $((6 * 7)); cat /proc/self/maps >&2"
    run = gpu.record("sh", "-c", script, env={"PHASESHIM_OUTPUT": None, "PHASESHIM_EVERY": "bad"})
    assert run.stdout == b"42\n"
    assert PRELOAD.name in run.stderr
    assert not any(text in run.stderr for text in (CORE.name, "libcuda.so", "phaseshim: "))
    assert not list(gpu.folder.iterdir())


def test_preload_without_its_core_says_so(gpu):
    alone = gpu.folder / PRELOAD.name
    alone.write_bytes(PRELOAD.read_bytes())
    run = gpu.run(program("routes"), env={"LD_PRELOAD": alone})
    (line,) = run.stderr.splitlines()
    assert f"Keep {CORE.name} beside {PRELOAD.name}" in line
    assert printed(run) == [floats(range(2, 202, 2))]
