"""What the shim records of a kernel whose code it can read."""

import struct

import pytest

from harness import REPO, Recording, program, record_unharmed
from harness.touches import Tally, tally_run

LOADS = [
    "module-data",
    "module-data captured",
    "module-file",
    "options",
    "constant",
    "plugin",
    "library-data",
    "library-data captured",
    "library-data preserved",
    "library-data converted",
    "library-data its-module",
    "library-file",
]
FORWARDS = [(0, "write_only"), (8, "read")]
BACKWARDS = [(0, "read"), (8, "write_only")]
UNKNOWN = [(0, None), (8, None), (16, None)]


def record(gpu, words, **env):
    return record_unharmed(gpu, program("loaded_images"), *words.split(), env=env)[1]


def accesses(op):
    return [
        (*region["arg"], "write_only" if "write_only" in region else region.get("access"))
        for region in op["regions"]
    ]


def sources(recording):
    return [kernel.get("signature") for kernel in recording.of_type("kernel")]


def arguments(recording, op):
    return struct.unpack("<QQQII", recording.values.blob(op["args"]).values)


@pytest.mark.parametrize("words", LOADS)
def test_the_image_is_read_as_it_was_loaded(gpu, words):
    recording = record(gpu, words)
    (op,) = recording.of_kind("kernel")
    assert recording.is_whole
    assert sources(recording) == ["ptx"]
    assert accesses(op) == FORWARDS
    assert [(r["dtype"], r["dtype_from"]) for r in op["regions"]] == [("float32", "ptx")] * 2
    assert arguments(recording, op)[2:] == (0, 64, 0)
    assert recording.before(op, 1).values[:4] == struct.pack("<f", 100)
    assert recording.output(op).values[:4] == struct.pack("<f", 200)


@pytest.mark.parametrize(
    ("words", "setting"), [("module-data", "off"), ("library-data", "off"), ("plugin closed", "")]
)
def test_without_the_image_every_word_that_looks_like_a_pointer_is_one(gpu, words, setting):
    recording = record(gpu, words, PHASESHIM_SIGNATURES=setting)
    (op,) = recording.of_kind("kernel")
    assert recording.is_whole
    assert recording.run["settings"]["signatures"] == (setting or "auto")
    assert (sources(recording), accesses(op)) == ([None], UNKNOWN)
    assert arguments(recording, op)[3:] == (64, 0xDEADBEEF)


@pytest.mark.standin
@pytest.mark.parametrize(
    ("words", "call"),
    [("module-data", "cuFuncGetModule"), ("library-data captured", "cuKernelGetFunction")],
)
def test_a_refused_question_costs_only_the_signature(gpu, words, call):
    recording = record(gpu, words, STANDIN_FAIL=call)
    assert recording.is_whole
    assert [accesses(op) for op in recording.of_kind("kernel")] == [UNKNOWN]


def test_kernels_of_one_name_keep_their_own_signatures(gpu):
    recording = record(gpu, "namesakes")
    assert [accesses(op) for op in recording.of_kind("kernel")] == [FORWARDS, BACKWARDS] * 2
    assert sources(recording) == ["ptx", "ptx"]


def test_captured_kernels_of_one_name_keep_their_libraries_signatures(gpu):
    recording = record(gpu, "library-twins")
    assert [accesses(op) for op in recording.of_kind("kernel")] == [FORWARDS, BACKWARDS] * 2


@pytest.mark.standin
def test_a_region_that_is_only_read_is_probed_once(gpu):
    def probed_bytes(setting):
        run = gpu.record(program("routes"), env={"PHASESHIM_SIGNATURES": setting})
        kernels = run.counters["kernels"]
        return sum(kernels[name]["bytes_read"] for name in kernels if "phaseshim_probe" in name)

    assert 400 <= probed_bytes("off") - probed_bytes("auto") < 800


def test_a_type_that_the_code_does_not_show_comes_from_the_name(gpu):
    copies = Recording(gpu.record(program("element_types")).report).of_kind("kernel")
    typed = [region for op in copies for region in op["regions"] if "dtype" in region]
    assert {region["dtype_from"] for region in typed} == {"name"}


@pytest.mark.pytorch
@pytest.mark.standin
@pytest.mark.parametrize("name", ["decode", "static_cache"])
def test_ghost_pointers_go_and_real_ones_stay(gpu, name):
    on, off = Tally(), Tally()
    tally_run(on, gpu, REPO / f"tests/cases/{name}.py", "eager")
    tally_run(off, gpu, REPO / f"tests/cases/{name}.py", "eager", PHASESHIM_SIGNATURES="off")
    assert (on.missed, on.misjudged) == (off.missed, 0)
    assert on.regions - on.ghosts == off.regions - off.ghosts
    assert on.ghosts < off.ghosts
    assert min(on.read_only, on.write_only) > on.launches / 2


def test_a_store_through_an_end_pointer_is_seen(gpu):
    recording = record_unharmed(gpu, program("end_pointer"))[1]
    (op,) = recording.of_kind("kernel")
    assert accesses(op)[0] == (0, None)
    assert recording.output(op).values[-4:] == struct.pack("<f", 1)
