"""Calls that reach the driver past the hooks: they are probed late, counted, or made a gap."""

import json

import pytest

from harness import (
    Recording,
    assert_no_added_synchronisation,
    attached,
    compare,
    floats,
    phasediff,
    printed,
    program,
    record_unharmed,
)

DOUBLED = floats(range(2, 202, 2))


def record(gpu, scene):
    run, recording = record_unharmed(gpu, program("bypass"), scene)
    attached(recording)
    assert printed(run) == [DOUBLED]
    return run, recording


def bypassed(recording):
    return [record["call"] for record in recording.of_type("bypass")]


def left_in(recording, op):
    """What the probe saw of the kernel's first argument."""
    return {region: recording.values.blob(blob).values for region, blob, *_ in op["out"]}.get(0)


@pytest.mark.parametrize(
    ("scene", "call"),
    [
        ("plain", "cuLaunchKernel"),
        ("packed", "cuLaunchKernelEx"),
        ("cooperative", "cuLaunchCooperativeKernel"),
    ],
)
def test_a_launch_is_probed_late(gpu, scene, call):
    run, recording = record(gpu, scene)
    (launch,) = recording.of_kind("kernel")
    assert [op["name"] for op in recording.operations[-2:]] == ["scale", "download"]
    assert (launch["late"], launch["grid"], bypassed(recording)) == (True, [2, 1, 1], [call])
    assert launch["correlation"] == recording.of_type("bypass")[0]["correlation"]
    assert recording.values.blob(launch["args"]).values[16:] == floats([2]) + bytes([100, 0, 0, 0])
    assert (launch["in"][0], left_in(recording, launch)) == (0, DOUBLED)
    assert (recording.is_whole, run.stderr) == (True, "")


@pytest.mark.standin
def test_a_late_probe_adds_no_wait(gpu):
    command = (program("bypass"), "plain")
    assert_no_added_synchronisation(gpu.run(*command), gpu.record(*command))


@pytest.mark.parametrize("scene", ["overwritten", "host_writes"])
def test_an_output_that_was_written_over_is_not_claimed(gpu, scene):
    _, recording = record(gpu, scene)
    assert [left_in(recording, op) for op in recording.of_kind("kernel")] == [None, DOUBLED]


@pytest.mark.parametrize("scene", ["dead_stream", "dead_thread", "cleared", "handed_over"])
def test_a_launch_that_cannot_be_probed_is_still_recorded(gpu, scene):
    _, recording = record(gpu, scene)
    launch = recording.of_kind("kernel")[0]
    assert launch["late"]
    assert "out" not in launch


@pytest.mark.standin
def test_no_late_probe_runs_where_it_would_lock_the_host_out_of_managed_memory(gpu):
    run = gpu.record(program("bypass"), "plain", env={"STANDIN_CONCURRENT_MANAGED": 0})
    assert ["out" in op for op in Recording(run.report).of_kind("kernel")] == [False]


def test_a_late_launch_is_named_after_its_own_caller(gpu):
    _, recording = record(gpu, "packed")
    callers = {source["id"]: source["function"] for source in recording.of_type("source")}
    assert callers[recording.of_kind("kernel")[0]["source"]] == "packed"


def test_launches_beyond_the_queue_are_counted_and_spoil_the_others(gpu):
    _, recording = record(gpu, "many")
    launches = recording.of_kind("kernel")
    assert (len(bypassed(recording)), len(launches)) == (1100, 1024)
    assert not any("out" in launch for launch in launches)


def test_streams_may_end_while_another_thread_probes_them(gpu):
    _, recording = record(gpu, "racing")
    assert len(recording.of_kind("kernel")) == len(bypassed(recording)) == 60
    assert recording.is_whole


@pytest.mark.parametrize(
    ("scene", "violations", "gaps"), [("overwritten", 1, 0), ("dead_stream", 0, 1), ("many", 0, 1)]
)
def test_phase_rules_cover_a_late_launch_or_say_that_they_cannot(gpu, scene, violations, gaps):
    once = {"on": {"kernel": "scale*"}, "expect": "new", "next": "scaled"}
    machine = {"name": "once", "initial": "new", "transitions": [once]}
    rules = gpu.folder / "rules.json"
    rules.write_text(json.dumps({"schema": 1, "machines": [machine]}))
    run = gpu.record(program("bypass"), scene, env={"PHASESHIM_RULES": rules})
    recording = attached(Recording(run.report))
    assert (len(recording.of_type("violation")), len(recording.gaps)) == (violations, gaps)


def test_no_late_probe_enters_a_capture(gpu):
    _, recording = record(gpu, "capturing_stream")
    assert ["out" in op for op in recording.of_kind("kernel")] == [False]


@pytest.mark.parametrize(("scene", "regions"), [("freed", 1), ("freed_beside_probes", 2)])
def test_no_late_probe_reads_freed_memory(gpu, scene, regions):
    _, recording = record(gpu, scene)
    (launch,) = recording.of_kind("kernel")
    assert (len(launch["regions"]), left_in(recording, launch)) == (regions, DOUBLED)
    assert len(recording.of_type("free")) == 1
    assert recording.is_whole


def test_a_free_after_a_fault_returns_the_fault(gpu):
    run = gpu.record(program("bypass"), "freed_after_fault")
    assert not Recording(run.report).is_whole


@pytest.mark.standin
def test_a_forked_child_leaves_the_recording_alone(gpu):
    _, recording = record(gpu, "forked")
    assert recording.is_whole
    assert not recording.of_type("free", "bypass")


def test_a_captured_launch_is_an_ordinary_node(gpu):
    _, recording = record(gpu, "captured")
    assert (bypassed(recording), recording.outputs("kernel")) == ([], [DOUBLED])


@pytest.mark.parametrize(
    ("scene", "call"),
    [
        ("graph_launch", "cuGraphLaunch"),
        ("download", "cuMemcpyDtoH_v2"),
        ("graph_edit", "cuGraphExecUpdate_v2"),
    ],
)
def test_a_run_with_results_or_graphs_unseen_is_no_match(gpu, scene, call):
    eager, _ = record(gpu, "plain")
    replay, _ = record(gpu, scene)
    (gap,) = Recording(replay.report).gaps
    assert f"calls {call} past the shim's hooks" in gap
    assert compare(eager.report, replay.report)["verdict"] == "inconclusive"


def test_a_late_launch_is_compared_with_its_node(gpu):
    eager, _ = record(gpu, "plain")
    same, _ = record(gpu, "captured")
    other = gpu.record(program("bypass"), "captured", "factor=3")
    answer = compare(eager.report, same.report)
    counts = [answer["coverage"][key] for key in ("partly", "unchecked", "bypassed")]
    assert (answer["verdict"], counts) == ("match", [1, 0, 1])
    answer = compare(eager.report, other.report)
    assert (answer["verdict"], answer["findings"][0]["short_op"]) == ("diverged", "scale")
    late_too = gpu.record(program("bypass"), "plain", "factor=3")
    assert compare(eager.report, late_too.report)["verdict"] == "diverged"


@pytest.mark.parametrize("scene", ["last_call", "dead_stream"])
def test_a_launch_without_a_probe_lowers_the_coverage(gpu, scene):
    eager, _ = record(gpu, scene)
    replay, _ = record(gpu, "captured")
    answer = compare(eager.report, replay.report)
    assert (answer["verdict"], answer["coverage"]["unchecked"]) == ("match", 1)
    assert "1 call bypassed the hooks" in phasediff(eager.report, replay.report).stdout
