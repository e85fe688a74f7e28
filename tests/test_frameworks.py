"""Programs on other people's frameworks match when correct, and their planted bugs are found."""

import functools
import re
from dataclasses import dataclass, field

import pytest

from harness import BUILD, REPO, Recording, attached, compare

FOLDER = REPO / "tests/frameworks"


@dataclass(frozen=True)
class Program:
    """A program that takes `eager` or `replay`, and `bug`. The labels are model-labelled."""

    path: object
    replays: int  # How many graphs the correct program launches.
    wrong_replay: int
    wrong_op: str
    marks: tuple = ()
    env: dict = field(default_factory=dict)


def needs(*modules):
    return (pytest.mark.pytorch, pytest.mark.needs(*modules))


def allocator(setting, wrong_op, *marks):
    env = {"PYTORCH_ALLOC_CONF": setting}
    return Program(FOLDER / "allocators.py", 6, 5, wrong_op, (pytest.mark.pytorch, *marks), env)


PROGRAMS = {
    # The first call is a warm-up, so the fifth is the fourth replay.
    "torch_compile": Program(
        FOLDER / "compiled.py", 5, 4, "divide_by_temperature", needs("triton")
    ),
    # That kernel rotates the key and stores it in the cache.
    "tinygrad": Program(
        FOLDER / "tinygrad_llm.py",
        6,
        3,
        "^r_2_2_16_16_2$",
        needs("tinygrad.llm.model", "tinygrad.runtime.graph.cuda"),
    ),
    "cuda_core": Program(FOLDER / "cuda_core.py", 6, 4, "^heat$", needs("cuda.core")),
    # store_row writes the right values to a stale row, so the first wrong values are its reader's.
    "recapture": Program(BUILD / "tests/frameworks/recapture", 10, 2, r"^attend\("),
    "expandable_segments": allocator("expandable_segments:True", "indexSelect|gather"),
    # This graph allocates memory, so its nodes have no probes. Which address a pool reuses is up to
    # the driver.
    "malloc_async": allocator("backend:cudaMallocAsync", "copy", pytest.mark.standin),
}


def group(name):
    """A program's tests go to one worker, which keeps its runs."""
    return (*PROGRAMS[name].marks, pytest.mark.xdist_group(name))


def programs(*names):
    return pytest.mark.parametrize("name", [pytest.param(x, marks=group(x)) for x in names])


every_program = programs(*PROGRAMS)


@pytest.fixture(scope="module")
def run(module_gpu):
    # With the compilers' caches empty, the first run also has compilers inherit the shim.
    compilers = {
        "TORCHINDUCTOR_CACHE_DIR": module_gpu.folder / "inductor",
        "TRITON_CACHE_DIR": module_gpu.folder / "triton",
        "TORCHINDUCTOR_COMPILE_THREADS": 1,
    }

    @functools.cache
    def run_once(name, *arguments, record=True):
        program = PROGRAMS[name]
        timing = {"PHASESHIM_CUPTI": "timing"} if arguments == ("replay",) else {}
        env = compilers | timing | program.env
        return module_gpu.run(program.path, *arguments, record=record, env=env)

    return run_once


@every_program
def test_correct_program_matches(run, name):
    eager, replay = run(name, "eager"), run(name, "replay")
    answer = compare(eager.report, replay.report)
    # Its table is freed under the graph, and only by chance comes back to the same address.
    hazards = [("freed-memory", 3)] if name in ("expandable_segments", "malloc_async") else []
    assert answer["verdict"] == ("hazard" if hazards else "match"), answer
    assert [(each.get("hazard"), each["replay"]) for each in answer["findings"]] == hazards
    assert answer["coverage"]["unchecked"] == 0 or name == "malloc_async", answer
    assert not Recording(eager.report).of_type("replay")
    assert len(Recording(replay.report).of_type("replay")) == PROGRAMS[name].replays


@every_program
def test_planted_bug_is_found(run, name):
    eager, replay = run(name, "eager"), run(name, "replay", "bug")
    assert replay.stdout != eager.stdout
    answer = compare(eager.report, replay.report)
    assert answer["verdict"] == "diverged", answer
    root = answer["findings"][0]
    assert root["replay"] == PROGRAMS[name].wrong_replay, root
    assert re.search(PROGRAMS[name].wrong_op, root["op"]), root


@every_program
@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_shim_leaves_the_output_alone(run, name, mode):
    plain = run(name, mode, record=False)
    assert plain.stdout
    assert run(name, mode).stdout == plain.stdout


@every_program
def test_every_kernel_that_cupti_sees_passed_a_hook(run, log_answer, name):
    recording = attached(Recording(run(name, "replay").report))
    seen = [time for time in recording.of_type("time") if "own" not in time]
    hooked = {record.get("correlation") for record in recording.of_type("op", "replay")}
    missed = sum(time["correlation"] not in hooked for time in seen)
    missed += len(recording.of_type("bypass"))
    log_answer(f"{name}, kernels past the hooks: {missed} of {len(seen)}")
    assert (missed, bool(seen)) == (0, True)


@programs("torch_compile")
def test_inductors_triton_kernels_are_compared_in_the_graph(run, name):
    operations = Recording(run(name, "replay").report).operations
    replayed = [op for op in operations if "replay" in op and op["name"].startswith("triton_")]
    assert replayed
    assert all(op["out"] for op in replayed)


@programs("recapture")
@pytest.mark.parametrize("record", [False, True])
def test_the_driver_refuses_the_same_update_under_the_shim(run, name, record):
    assert "3 eager, 9 updated, 1 refused" in run(name, "replay", record=record).stderr
