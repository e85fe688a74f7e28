"""Each operation is named by the code that issued it and the ranges that it lies in."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import BUILD, Recording, program, record_unharmed


def source(recording, op):
    return next(found for found in recording.of_type("source") if found["id"] == op["source"])


def ranges(recording, op):
    known, names, inner = {r["id"]: r for r in recording.of_type("range")}, [], op.get("range")
    while inner:
        names.insert(0, known[inner]["name"])
        inner = known[inner].get("parent")
    return names


def test_every_kind_of_nvtx_range_is_heard_and_the_program_sees_no_change(gpu):
    _, recording = record_unharmed(gpu, program("nvtx_ranges"))
    assert [ranges(recording, op) for op in recording.of_kind("kernel")] == [
        ["before CUDA", "aten::mm, x"],
        ["before CUDA", "registered", "wide é😀"],
        ["before CUDA", "wide é😀"],
        ["before CUDA", "started"],
        ["left open"],
        ["before CUDA"],
        ["before CUDA", "pushed"],
        [],
    ]


def test_another_tools_nvtx_injection_is_left_alone(gpu):
    env = {"NVTX_INJECTION64_PATH": "/nonexistent/tool.so"}
    _, recording = record_unharmed(gpu, program("nvtx_ranges"), env=env)
    assert not recording.of_type("range")


def test_a_node_keeps_the_ranges_of_its_capture_through_an_edit(gpu):
    run = gpu.record(program("phase_script"), "[<As><B<Ca>i>]", "d1", "<R", "g1", ">", "p")
    recording = Recording(run.report)
    assert [ranges(recording, op) for op in recording.of_kind("kernel")] == [["B", "C"], ["B"]]
    assert ranges(recording, recording.of_type("replay")[0]) == ["R"]


def test_a_c_program_is_named_by_its_calling_function(gpu):
    recording = Recording(gpu.record(program("phase_script"), "[s]", "g1", "p").report)
    download = source(recording, recording.of_kind("download")[0])
    assert (download["function"], Path(download["file"]).name) == ("print_device", "phase_script")
    assert source(recording, recording.of_kind("upload")[0])["function"] == "new_floats"


def test_cuda_c_is_named_past_the_runtime_and_the_launch_stubs(gpu):
    run = gpu.record(BUILD / "examples/serve", env={"PHASESHIM_LEVEL": "trace"})
    recording = Recording(run.report)
    # Which of its own functions are left depends on what the compiler inlines.
    for op in recording.of_kind("kernel"):
        assert re.match(r"(Model|Server|run)<float>|main", source(recording, op)["function"])


# The tests' own Python and PyTorch's differ in version. CPYTHONS may name more.
@pytest.mark.parametrize("python", [sys.executable, None, *os.environ.get("CPYTHONS", "").split()])
def test_python_lines_are_read_without_the_interpreters_lock(gpu, python):
    run = gpu.record(python or gpu.machine.python, program("python_lines.py"))
    recording = Recording(run.report)
    sources = [source(recording, op) for op in recording.of_kind("memset")]
    assert [found["line"] for found in sources] == [int(line) for line in run.stdout.split()]
    functions = list(dict.fromkeys(found["function"] for found in sources))
    assert functions == ["<module>", "größe", "steps", "on_thread"]
    assert {found["file"] for found in sources} == {str(program("python_lines.py"))}


def test_sources_can_be_switched_off(gpu):
    run = gpu.record(program("python_lines.py"), env={"PHASESHIM_SOURCES": "off"})
    assert not Recording(run.report).of_type("source")


@pytest.mark.pytorch
def test_pytorch_operations_get_the_users_line_and_their_modules_path(gpu):
    run, recording = record_unharmed(gpu, program("annotated_model.py"))
    kernels = {k["id"] for k in recording.of_type("kernel") if "softmax" in k["name"].lower()}
    softmaxes = [op for op in recording.of_kind("kernel") if op["kernel"] in kernels]
    paths = [["Model", "layers", f"layers.{n}", "gate", f"layers.{n}.attn"] for n in (0, 1, 0, 1)]
    assert [ranges(recording, op) for op in softmaxes] == [*paths, ["gate"], ["gate"]]
    assert ["replay" in op for op in softmaxes] == [False, False, True, True, False, False]
    assert ranges(recording, recording.of_type("replay")[0]) == ["decode"]
    for op, line in zip(softmaxes, run.stdout.split(), strict=True):
        found = source(recording, op)
        assert (Path(found["file"]).name, found["line"]) == ("annotated_model.py", int(line))
        assert found["function"].endswith("forward")


@pytest.mark.pytorch
def test_annotating_changes_nothing_that_pytorch_runs(gpu):
    plain = gpu.run(program("annotation_effects.py"))
    assert plain.stdout.startswith(b"fused\n")
    assert gpu.record(program("annotation_effects.py")).stdout == plain.stdout
