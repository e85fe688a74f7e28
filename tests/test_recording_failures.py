"""When the device or the driver fails, the program fares as it would alone, and the report never
looks whole with something missing."""

import functools
import re

import pytest

from harness import REPO, Recording, printed, program, record_unharmed

PIPELINE = (program("pipeline"), "replay", "async", "steps=2")
INVALID_VALUE = 1

# Which of the calls of each entry are the shim's in that program; 0 stands for all.
OWN_CALLS = {
    "cuCtxGetCurrent": [0, 1, 2, 3, 8, 12, 14],
    "cuCtxGetDevice": [0, 1, 2, 3],
    "cuDeviceGetAttribute": [0],
    "cuDeviceGetCount": [0],
    "cuDeviceGetName": [0],
    "cuDriverGetVersion": [0],
    "cuEventCreate": [0],
    "cuEventRecord": [0, 2],
    "cuFuncGetModule": [0],
    "cuFuncGetName": [0],
    "cuFuncGetParamInfo": [0, 2],
    "cuGraphAddDependencies_v2": [0, 3],
    "cuGraphAddKernelNode_v2": [0, 2],
    "cuGraphClone": [1, 2],
    "cuGraphDestroy": [2],
    "cuGraphGetEdges_v2": [1, 2],
    "cuGraphGetNodes": [1, 2, 3],
    "cuGraphInstantiateWithFlags": [2],
    "cuGraphKernelNodeGetAttribute": [0],
    "cuGraphKernelNodeGetParams_v2": [0, 1],
    "cuGraphLaunch": [1, 2],
    "cuGraphMemcpyNodeGetParams": [0],
    "cuGraphNodeFindInClone": [1, 4],
    "cuGraphNodeGetType": [0, 1],
    "cuLaunchKernel": [3, 4],
    "cuMemHostGetDevicePointer_v2": [0],
    "cuMemHostRegister_v2": [0],
    "cuModuleGetFunction": [4, 5, 6],
    "cuModuleLoadData": [0],
    "cuStreamCreate": [2],
    "cuStreamGetCaptureInfo_v3": [0],
    "cuStreamGetCtx": [0, 5],
    "cuStreamIsCapturing": [0, 1, 4, 7, 9, 10, 11],
    "cuStreamWaitEvent": [0, 2],
    "cuThreadExchangeStreamCaptureMode": [0, 1],
}

# The calls that it takes another program to reach.
RARER_CALLS = [
    ("cuCtxPushCurrent_v2", 0, "foreign_stream"),
    ("cuDevicePrimaryCtxGetState", 0, "context_reset release"),
    ("cuDevicePrimaryCtxRelease_v2", 1, "context_reset reset unseen"),
    ("cuDevicePrimaryCtxRetain", 2, "context_reset reset unseen"),
    ("cuDeviceGetAttribute", 1, "routes_and_memory/memory_sources others-managed"),
    ("cuDeviceGetUuid_v2", 0, "routes"),
    ("cuEventDestroy_v2", 0, "graph_shapes by-hand"),
    ("cuEventRecord", 7, "graph_order"),
    ("cuGetErrorName", 0, "device_fault download"),
    ("cuGraphAddChildGraphNode", 2, "graph_shapes child"),
    ("cuGraphAddEmptyNode", 0, "phase_script [sa] g1 p d1 g1 p"),
    ("cuGraphChildGraphNodeGetGraph", 0, "graph_shapes child"),
    ("cuGraphChildGraphNodeGetGraph", 3, "graph_shapes child"),
    ("cuGraphDestroyNode", 0, "graph_shapes child"),
    ("cuGraphExecDestroy", 0, "graph_edits update"),
    ("cuGraphExecUpdate_v2", 2, "graph_edits update"),
    ("cuGraphKernelNodeSetParams_v2", 0, "graph_edits setter"),
    ("cuGraphMemcpyNodeSetParams", 0, "graph_transfer_edits"),
    ("cuGraphMemsetNodeSetParams", 0, "graph_transfer_edits"),
    ("cuGraphMemsetNodeGetParams", 0, "graph_shapes by-hand"),
    ("cuKernelGetName", 0, "routes library"),
    ("cuKernelGetParamInfo", 0, "routes library"),
    ("cuLaunchKernel", 1, "routes"),
    ("cuLaunchKernel", 3, "routes"),
    ("cuLaunchKernel", 3, "released_memory unmap"),
    ("cuLaunchKernel", 6, "released_memory unmap"),
    ("cuLibraryGetKernelCount", 2, "routes listed"),
    ("cuMemGetAddressRange_v2", 0, "routes_and_memory/shared_memory ipc one-report"),
    ("cuMemHostGetDevicePointer_v2", 1, "routes_and_memory/memory_sources registered"),
    ("cuPointerGetAttributes", 0, "module_global"),
    ("cuPointerGetAttributes", 0, "memory_kinds own-pool"),
    ("cuStreamQuery", 0, "released_memory unmap"),
    ("cuStreamIsCapturing", 13, "graph_order"),
    ("cuStreamWaitEvent", 8, "graph_order"),
]

# The calls that only some graphs and edits need.
RANDOM_GRAPH_CALLS = [
    "cuGraphBatchMemOpNodeSetParams",
    "cuGraphEventRecordNodeSetEvent",
    "cuGraphEventWaitNodeSetEvent",
    "cuGraphExternalSemaphoresSignalNodeSetParams",
    "cuGraphExternalSemaphoresWaitNodeSetParams",
    "cuGraphHostNodeSetParams",
    "cuGraphNodeSetParams",
    "cuGraphRemoveDependencies_v2",
]

# Without these, the shim only misses that a node's event is destroyed.
EVENT_QUERIES = ["cuGraphEventRecordNodeGetEvent", "cuGraphEventWaitNodeGetEvent"]


def observed(recording):
    return [
        (op["name"], op["step"], len(op["regions"]), [output[4] for output in op.get("out", [])])
        for op in recording.operations
    ]


@pytest.fixture(scope="module")
def healthy(module_gpu):
    return functools.cache(functools.partial(record_unharmed, module_gpu))


def assert_survives(gpu, healthy, command, failure):
    good_run, good = healthy(*command)
    run = gpu.record(*command, env={"STANDIN_FAIL": failure})
    recording = Recording(run.report)
    assert run.stdout == good_run.stdout
    assert run.stderr.count("phaseshim: ") == (recording.state == "lost")
    assert not recording.is_whole or observed(recording) == observed(good)


@pytest.mark.standin
@pytest.mark.parametrize(
    ("entry", "nth"), [(entry, nth) for entry, calls in OWN_CALLS.items() for nth in calls]
)
def test_a_failing_call_of_the_shims_own(gpu, healthy, entry, nth):
    assert_survives(gpu, healthy, PIPELINE, f"{entry}:{nth}")


@pytest.mark.standin
@pytest.mark.parametrize(("entry", "nth", "command"), RARER_CALLS)
def test_a_rarer_failing_call(gpu, healthy, entry, nth, command):
    name, *words = command.split()
    assert_survives(gpu, healthy, (program(name), *words), f"{entry}:{nth}")


@pytest.mark.standin
@pytest.mark.parametrize("entry", RANDOM_GRAPH_CALLS)
def test_a_graph_that_cannot_be_mirrored_runs_as_it_is(gpu, entry):
    command, env = (program("random_graphs"), "count=60"), {"PHASESHIM_LEVEL": "digest"}
    run = gpu.record(*command, env={"STANDIN_FAIL": entry, **env})
    assert (run.stdout, run.stderr) == (gpu.run(*command).stdout, "")
    assert '"reason":"the driver refused' in run.report.read_text()


@pytest.mark.standin
@pytest.mark.parametrize("entry", EVENT_QUERIES)
def test_a_node_whose_event_cannot_be_learnt_still_runs(gpu, entry):
    command, env = (program("random_graphs"), "count=60"), {"PHASESHIM_LEVEL": "digest"}
    run = gpu.record(*command, env={"STANDIN_FAIL": entry, **env})
    good = gpu.record(*command, env=env)
    assert (run.stdout, run.stderr) == (good.stdout, "")
    assert run.report.read_text().count('"need"') < good.report.read_text().count('"need"')


@pytest.mark.standin
def test_a_refused_parameter_query_is_not_taken_for_a_kernel_without_parameters(gpu, healthy):
    assert_survives(gpu, healthy, PIPELINE, f"cuFuncGetParamInfo:0:{INVALID_VALUE}")


@pytest.mark.checkout
def test_every_call_of_the_shims_own_is_made_to_fail():
    lists = [REPO / "shim/driver.h", REPO / "shim/graph/driver_calls.h"]
    calls = {name for path in lists for name in re.findall(r" X\((\w+)\)", path.read_text())}
    made_to_fail = {*OWN_CALLS, *RANDOM_GRAPH_CALLS, *EVENT_QUERIES}
    made_to_fail |= {entry for entry, _, _ in RARER_CALLS}
    # These are called only after another has failed, and the stand-in fails one entry in a run.
    # Nothing makes up for a context that cannot be left. test_signatures.py fails the other.
    assert calls - made_to_fail - {"cuCtxPopCurrent_v2", "cuKernelGetFunction"} == {
        "cuEventSynchronize",
        "cuLaunchHostFunc",
        "cuStreamSynchronize",
    }


@pytest.mark.parametrize("mode", ["eager", "replay"])
@pytest.mark.parametrize("then", ["download", "free"])
def test_a_device_fault_ends_the_recording_and_keeps_what_came_before(gpu, mode, then):
    run, recording = record_unharmed(gpu, program("device_fault"), mode, then)
    good, faulting = recording.of_kind("kernel")
    assert recording.output(good).values.hex().encode() == run.stdout.split()[0]
    assert (faulting["name"], faulting["unfinished"]) == ("scale", True)
    assert recording.state == "lost"
    assert recording.gaps == ["a kernel has failed with CUDA_ERROR_ILLEGAL_ADDRESS"]


@pytest.mark.standin
@pytest.mark.parametrize(
    ("name", "code"), [("MPS_CLIENT_TERMINATED", 810), ("EXTERNAL_DEVICE", 911)]
)
def test_a_fatal_error_from_outside_the_process_ends_the_recording(gpu, name, code):
    run = gpu.record(*PIPELINE, env={"STANDIN_FAIL": f"cuMemcpyHtoDAsync:1:{code}"}, check=False)
    assert Recording(run.report).gaps == [f"a kernel has failed with CUDA_ERROR_{name}"]


def test_a_fault_that_no_hook_meets_is_still_marked(gpu):
    _, recording = record_unharmed(gpu, program("device_fault"))
    assert recording.of_kind("kernel")[-1]["unfinished"]


def test_a_fault_is_noticed_without_probes(gpu):
    env = {"PHASESHIM_LEVEL": "trace"}
    _, recording = record_unharmed(gpu, program("device_fault"), "download", env=env)
    assert recording.state == "lost"


@pytest.mark.standin
@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_driver_12_4_is_enough(gpu, mode):
    env = {"STANDIN_DRIVER_VERSION": 12040}
    run, recording = record_unharmed(gpu, program("pipeline"), mode, "async", env=env)
    assert recording.is_whole
    assert recording.run["driver"] == 12040
    assert recording.outputs("kernel")[1::2] == printed(run)


@pytest.mark.standin
def test_a_later_drivers_type_of_node_is_not_passed_over(gpu):
    _, recording = record_unharmed(gpu, *PIPELINE, env={"STANDIN_BATCH_NODES": 1})
    assert [op["kind"] for op in recording.operations if op.get("replay") == 1][-1] == "other"
    (gap,) = recording.gaps
    assert "type of node that is newer" in gap


@pytest.mark.standin
def test_an_older_driver_is_refused_in_one_line(gpu):
    run, recording = record_unharmed(gpu, *PIPELINE, env={"STANDIN_DRIVER_VERSION": 12020})
    (line,) = run.stderr.splitlines()
    assert "the driver is for CUDA 12.2; use one for 12.4 or later" in line
    assert recording.state == "lost"
