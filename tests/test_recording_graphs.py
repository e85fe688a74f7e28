"""Graphs of every shape give the same results under the shim, and are probed or say why not."""

import pytest

from harness import Recording, floats, printed, program, record_unharmed


def multiples(factor, first):
    return floats(factor * value for value in range(first, first + 100))


@pytest.mark.parametrize("seed", range(4))
def test_branches_are_probed_in_any_order_of_execution(gpu, seed):
    run = gpu.record(program("graph_shapes"), "branches", env={"STANDIN_SEED": seed})
    recording = Recording(run.report)
    assert recording.is_whole
    assert recording.of_type("graph")[0]["concurrent"]
    assert [node["after"] for node in recording.of_type("node")] == [[], [0], [0], [1, 2], [3]]
    assert recording.outputs("kernel") == [multiples(n, i) for i in (2, 3, 4) for n in (1, 2, 3, 5)]
    assert recording.outputs("memset") == [bytes(400)] * 3
    assert printed(run) == [multiples(5, first) for first in (2, 3, 4)]


@pytest.mark.parametrize("seed", range(4))
def test_an_overlapping_node_is_not_credited_with_earlier_writes(gpu, seed):
    run = gpu.record(program("graph_shapes"), "overlap", env={"STANDIN_SEED": seed})
    recording = Recording(run.report)
    overlapping = recording.of_kind("kernel")[2]
    assert recording.before(overlapping, 1).values == multiples(2, 1)
    assert recording.output(overlapping).values == printed(run)[0] == multiples(10, 1)


def test_a_graph_built_by_hand_is_listed_in_the_order_it_runs(gpu):
    run, recording = record_unharmed(gpu, program("graph_shapes"), "by-hand")
    assert recording.is_whole
    assert "concurrent" not in recording.of_type("graph")[0]
    assert [node["type"] for node in recording.of_type("node")] == [2, 1, 5, 0]
    assert recording.outputs("memset") == recording.outputs("copy") == [floats([1] * 100)] * 3

    first, *repeats = recording.of_kind("kernel")
    assert recording.output(first).values == printed(run)[0] == floats([7] * 100)
    assert [op["out"] for op in repeats] == [[], []]


def test_a_child_graph_is_probed_inside(gpu):
    run, recording = record_unharmed(gpu, program("graph_shapes"), "child")
    nodes = recording.of_type("node")
    assert [(node["type"], node["after"]) for node in nodes] == [(0, []), (4, [0])]
    assert recording.outputs("kernel") == printed(run)
    assert recording.is_whole


def test_a_graph_that_allocates_is_probed_around_and_says_so(gpu):
    run, recording = record_unharmed(gpu, program("graph_shapes"), "allocation")
    (note,) = recording.of_type("unprobed")
    assert "allocates or frees memory" in note["reason"]
    assert not recording.of_type("ran")
    reads_input, writes_output = recording.of_type("around")[:2]
    assert (recording.before(reads_input, 0).values, reads_input["out"]) == (multiples(1, 1), [])
    assert recording.before(writes_output, 0).values == multiples(1, -1000)
    assert recording.output(writes_output).values == printed(run)[0] == multiples(6, 1)
    assert recording.outputs("download") == printed(run)


@pytest.mark.parametrize("level", ["values", "trace"])
def test_a_download_in_a_graph_that_cannot_be_cloned_is_read_where_it_arrives(gpu, level):
    command, env = (program("graph_lifetimes"), "download"), {"PHASESHIM_LEVEL": level}
    run, recording = record_unharmed(gpu, *command, env=env)
    assert recording.outputs("download") == printed(run) == [multiples(2, 1), multiples(2, 2)]


def test_a_download_from_memory_that_a_graph_allocated_is_recorded(gpu):
    run, recording = record_unharmed(gpu, program("graph_lifetimes"), "kept")
    assert recording.outputs("download") == printed(run) == [multiples(2, 0)]


def test_the_shims_copies_of_a_graph_do_not_keep_its_user_objects_alive(gpu):
    _, recording = record_unharmed(gpu, program("graph_lifetimes"))
    assert len(recording.of_type("ran")) == 2


def test_a_stream_is_probed_while_another_context_is_current(gpu):
    run, recording = record_unharmed(gpu, program("foreign_stream"))
    assert recording.is_whole
    assert recording.outputs("kernel") == recording.outputs("download") == printed(run)


def test_an_empty_graph_is_replayed(gpu):
    _, recording = record_unharmed(gpu, program("graph_shapes"), "empty")
    assert recording.is_whole
    assert len(recording.of_type("replay")) == 3


@pytest.mark.parametrize(
    ("edit", "factor"), [("update", 3), ("refused", 2), ("source", 2), ("setter", 5)]
)
def test_probes_follow_what_the_exec_now_does(gpu, edit, factor):
    run, recording = record_unharmed(gpu, program("graph_edits"), edit)
    replayed = [recording.output(op).values for op in recording.operations if "replay" in op]
    assert replayed == printed(run) == [multiples(2, 1), multiples(factor, 2)]
    assert recording.is_whole


def test_probes_follow_edited_copies_and_memsets(gpu):
    run, recording = record_unharmed(gpu, program("graph_transfer_edits"))
    assert len(set(printed(run))) == 3
    assert recording.outputs("copy") == printed(run)
    assert recording.is_whole


def test_an_update_replaces_a_mirrored_edit(gpu):
    run, recording = record_unharmed(gpu, program("graph_edits"), "setter", "update")
    replayed = [recording.output(op).values for op in recording.operations if "replay" in op]
    assert replayed == printed(run) == [multiples(2, 1), multiples(5, 2), multiples(3, 3)]


@pytest.mark.parametrize("edits", ["disable", "disable update", "disable setter"])
def test_a_disabled_node_stays_disabled_through_other_edits(gpu, edits):
    run, recording = record_unharmed(gpu, program("graph_edits"), *edits.split())
    first, *later = recording.of_type("node")
    assert ("kind" in first, "disabled" in first) == (True, False)
    assert [("kind" in node, node["disabled"]) for node in later] == [(False, True)] * len(later)
    assert len(later) == len(edits.split())
    assert set(printed(run)) == {multiples(2, 1)}
    assert recording.is_whole


# NVIDIA does not promise that two threads may launch one exec.
@pytest.mark.parametrize(
    "launchers", ["one-thread", pytest.param("threads", marks=pytest.mark.standin)]
)
@pytest.mark.parametrize("kernels", ["*", "scale*"])
def test_launches_of_one_exec_stay_ordered_across_streams(gpu, launchers, kernels):
    env = {
        "PHASESHIM_EVERY": 3,
        "PHASESHIM_STEP_KERNEL": "increment*",
        "PHASESHIM_KERNELS": kernels,
    }
    _, recording = record_unharmed(gpu, program("graph_order"), launchers, env=env)
    assert recording.is_whole
    doublings = [op for op in recording.operations if op["name"] == "scale" and "in" in op]
    assert [op["replay"] for op in doublings] == [1, 4, 7, 10, 13, 16]
    for op in doublings:
        expected = floats((i + 1) * 2 ** (op["replay"] - 1) - 1 for i in range(100))
        assert recording.before(op, 0).values == expected


def test_setting_up_beside_a_capture_does_not_break_it(gpu):
    run, recording = record_unharmed(gpu, program("first_use_beside_capture"))
    assert recording.is_whole
    assert recording.of_kind("memset")[0]["beside_capture"]
    assert recording.outputs("kernel") == printed(run)
