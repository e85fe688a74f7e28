"""Graphs that write the same memory must not overlap on the device. This needs no configuration."""

import pytest

from harness import Recording, compare, program


def overlaps(run):
    findings = compare(run.report)["findings"]
    assert {finding["cause"] for finding in findings} <= {"phase-violation"}
    return [(finding["replay"], finding["origin"]["replay"]) for finding in findings]


def clocks(run):
    return [replay.get("clock") for replay in Recording(run.report).of_type("replay")]


layouts = pytest.mark.parametrize("layout", ["own-blocks", "one-block"])


@layouts
def test_graphs_that_share_their_scratch_are_caught(gpu, layout):
    run = gpu.record(program("overlapping_graphs"), "shared", layout)
    assert overlaps(run) == [(2, 1), (4, 3)]
    assert compare(run.report)["verdict"] == "hazard"


@layouts
def test_graphs_that_only_read_the_same_memory_may_overlap(gpu, layout):
    run = gpu.record(program("overlapping_graphs"), layout)
    (entered, left), (inner_entered, inner_left), *_ = clocks(run)
    assert entered < inner_entered < inner_left < left
    assert not overlaps(run)


@layouts
def test_graphs_that_an_event_orders_may_share_their_scratch(gpu, layout):
    assert not overlaps(gpu.record(program("overlapping_graphs"), "shared", "ordered", layout))


def test_steps_that_are_not_probed_are_checked_too(gpu):
    run = gpu.record(program("overlapping_graphs"), "shared", env={"PHASESHIM_STEPS": 1})
    assert overlaps(run) == [(2, 1), (4, 3)]


# Whether unordered launches really overlap is up to a GPU.
@pytest.mark.standin
@pytest.mark.pytorch
@pytest.mark.parametrize("level", ["values", "trace"])
def test_two_pytorch_graphs_that_share_a_pool_on_two_streams(gpu, level):
    def run(*words):
        return gpu.record(program("shared_pool.py"), *words, env={"PHASESHIM_LEVEL": level})

    assert overlaps(run("shared"))
    assert not overlaps(run("shared", "ordered"))
    assert not overlaps(run())
