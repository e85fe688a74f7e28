"""phaseshim.Report."""

import gc
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

import phaseshim
from harness import BUILD, REPO, printed, program
from harness.synthetic import record_alone, record_pair, two_layers

pytestmark = pytest.mark.in_process

synthetic = pytest.mark.checkout


@pytest.fixture
def reports(tmp_path):
    return record_pair(tmp_path, lambda run: two_layers(run, bug=True))


def python(code, *arguments):
    environment = {"PYTHONPATH": REPO / "python", "PHASESHIM_BUILD": BUILD}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.check_output(command, env=environment, text=True)


def test_every_type_equals_what_the_program_reads_back(gpu):
    pytest.importorskip("ml_dtypes")
    run = gpu.record(program("intermediates"))
    report = phaseshim.Report(run.report)
    ops = report.ops(name="*copy<*")
    arrays = report.intermediates([op.id for op in ops])
    assert [array.tobytes() for (array,) in arrays.values()] == printed(run)
    assert [array.dtype.name for (array,) in arrays.values()][:8] == [
        *("float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float64"),
        *("int16", "int64"),
    ]


@pytest.mark.pytorch
def test_pytorch_intermediates_equal_what_the_program_reads_back(gpu):
    pytest.importorskip("ml_dtypes")
    run = gpu.record(program("torch_intermediates.py"))
    report = phaseshim.Report(run.report)
    types = {
        "softmax": ("float32", (3, 5, 16)),
        "silu": ("bfloat16", (3, 5, 16)),
        "ArgMax": ("int64", (3, 5)),
    }
    replays = [json.loads(line) for line in run.stdout.splitlines()]
    assert replays[0] != replays[1] == replays[2]
    for replay, read_back in enumerate(replays, 1):
        for name, hex_bytes in read_back.items():
            (op,) = report.ops(name=f"*{name}*", replay=replay)
            (array,) = report.intermediates([op.id])[op.id]
            assert (op.replay, op.in_graph) == (replay, True)
            assert (array.dtype.name, array.shape) == types[name]
            assert array.tobytes().hex() == hex_bytes


@synthetic
def test_operations_are_found_by_id_name_and_place(reports):
    with phaseshim.Report(reports[1]) as report:
        op = report.ops(name="*scale*")[-1]
        assert (op.id, op.name, op.replay, op.step, op.node) == (10, "scale(float*)", 3, 3, 0)
        assert (op.outputs[0].shape, op.inputs[0].writer) == ((2, 3), 9)
        assert report.op(10) == op == report.ops(id=numpy.int64(10))[0]
        assert [each.id for each in report.ops(step=range(2, 4), kind="kernel")] == [6, 7, 10, 11]
        assert report.inputs([op])[10][0].tolist() == [[30, 31, 32], [33, 34, 35]]
        assert report.intermediates([op], before=True)[10][0][1, 1] == 60
        assert report.output(op, dtype=numpy.uint32)[0, 0] == 0x42700000
        kept = report.input(op)
    assert kept[0, 0] == 30
    with pytest.raises(phaseshim.Error, match="the report is closed"):
        report.input(op)


@synthetic
def test_operations_are_found_by_range(tmp_path):
    def labelled(run):
        run.records.append({"t": "range", "id": 1, "name": "layers.3.attn", "module": True})
        run.records.append({"t": "source", "id": 1, "file": "model.py", "line": 88})
        out = run.tensor("float32", 1)
        run.kernel("before", {out: [1]})
        run.kernel("attend", {out: [2]}, range=1, source=1)

    (op,) = phaseshim.Report(record_alone(tmp_path, labelled)).ops(range="*.attn")
    assert (op.name, op.range, op.source.line) == ("attend", "layers.3.attn", 88)


@synthetic
def test_mapping_pairs_eager_launches_with_nodes(reports):
    eager, replay = map(phaseshim.Report, reports)
    pairs = replay.mapping(eager, "scale")
    assert [(pair.replay.replay, pair.outputs[0].result) for pair in pairs] == [
        (1, "equal"),
        (2, "differ"),
        (3, "equal"),
    ]
    (wrong,) = pairs[1].outputs
    assert eager.output(pairs[1].eager, wrong.eager)[wrong.index] == 48
    assert replay.output(pairs[1].replay, wrong.replay)[wrong.index] == 60
    assert replay.mapping(reports[0], "scale", replay=2) == [pairs[1]]
    with pytest.raises(phaseshim.Error, match="needs two reports"):
        replay.mapping(replay)


@synthetic
def test_cache_drops_the_least_recently_used(reports):
    report = phaseshim.Report(reports[1], cache_bytes=48)
    for id in (2, 3, 2, 6, 2, 3):
        report.output(id)
    assert report.cache_info() == (2, 4, 48, 48)
    with pytest.raises(ValueError, match="read-only"):
        report.output(2)[0, 0] = 1

    tiny = phaseshim.Report(reports[1], cache_bytes=23)
    assert tiny.output(2).tolist() == tiny.output(2).tolist() == report.output(2).tolist()
    assert tiny.cache_info() == (0, 2, 0, 23)


def test_threads_share_a_report(gpu):
    report = phaseshim.Report(gpu.record(program("pipeline"), "count=9000").report, cache_bytes=0)
    ops = report.ops("scale") * 100
    with ThreadPoolExecutor(4) as pool:
        assert [array[0] for array in pool.map(report.output, ops)] == [3, 6, 9] * 100


def test_value_that_was_not_kept_is_an_error(gpu):
    for settings in ({"PHASESHIM_LEVEL": "trace"}, {"PHASESHIM_STEPS": "1"}):
        report = phaseshim.Report(gpu.record(program("pipeline"), "replay", env=settings).report)
        with pytest.raises(phaseshim.NotKept, match=r"PHASESHIM_STEPS=3 .*KERNELS='\*add\*'"):
            report.intermediates([report.ops("add")[-1].id])


@synthetic
@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda report: report.ops(name="*sacle*"), phaseshim.NotFound, "nearest are 'scale'"),
        (lambda report: report.intermediates([13]), phaseshim.NotFound, "the nearest is 12"),
        (lambda report: report.op(2**32 + 2), phaseshim.NotFound, "no operation 4294967298"),
        (lambda report: report.op(-1), phaseshim.NotFound, "numbered from 1"),
        (lambda report: report.output(2, 1), phaseshim.NotFound, "has no output 1"),
        (lambda report: report.output(2, -1), phaseshim.NotFound, "count from 0"),
        (lambda report: report.output(2, dtype="real"), phaseshim.Error, "'real' is no dtype"),
        (lambda report: report.intermediates(2), TypeError, "must be a list"),
        (lambda report: report.intermediates(["2"]), TypeError, "an id must be an int"),
        (lambda report: report.ops(step=1.5), TypeError, "step must be an int"),
        (lambda report: report.ops(name=3), TypeError, "name must be a str"),
        (lambda report: phaseshim.Report(report.path, cache_bytes=-1), ValueError, "0 or more"),
        (lambda report: phaseshim.Report(report.path + "\0"), ValueError, "NUL"),
        (lambda report: phaseshim.Report(report.path + ".values"), phaseshim.Error, "values file"),
        (lambda report: phaseshim.Report("absent.json"), phaseshim.Error, "cannot read absent"),
    ],
)
def test_bad_input_raises(reports, call, error, text):
    with pytest.raises(error, match=text):
        call(phaseshim.Report(reports[1]))


@synthetic
def test_dropped_report_closes_its_file(reports):
    def open_files():
        return len(os.listdir("/proc/self/fd"))

    gc.collect()
    before = open_files()
    for _ in range(20):
        phaseshim.Report(reports[1]).output(2)
    assert open_files() == before


@synthetic
def test_running_out_of_memory_raises_and_python_goes_on(reports, tmp_path):
    """A short report can describe any number of operations: nodes times replays."""
    report = json.loads(reports[1].read_text())
    node = {"t": "node", "after": [], "type": 2, "kind": "memset", "regions": []}
    report["records"] = [
        {"t": "instantiate", "graph": 1},
        {"t": "graph", "graph": 1, "nodes": 9999},
    ]
    report["records"] += [node] * 9999 + [
        {"t": "replay", "step": 1, "stream": "1", "graph": 1}
    ] * 9999
    (tmp_path / "huge.json").write_text(json.dumps(report))
    code = """if True:
        import resource, sys, phaseshim
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
        try:
            phaseshim.Report(sys.argv[1])
        except phaseshim.Error as error:
            print(error)
        print(len(phaseshim.Report(sys.argv[2]).ops()))
    """
    output = python(code, tmp_path / "huge.json", reports[1])
    assert output == "out of memory; record a shorter run\n12\n"


@synthetic
def test_only_arrays_need_numpy_and_only_narrow_floats_ml_dtypes(tmp_path):
    report = record_alone(tmp_path, lambda run: run.kernel("k", {run.tensor("bfloat16", 1): [1]}))
    code = """if True:
        import sys
        sys.modules[sys.argv[2]] = None
        import phaseshim
        report = phaseshim.Report(sys.argv[1])
        try:
            report.output(report.ops()[0])
        except phaseshim.Error as error:
            print(error)
    """
    assert "pip install numpy" in python(code, report, "numpy")
    assert "pip install ml_dtypes" in python(code, report, "ml_dtypes")


@pytest.mark.checkout
def test_library_exports_its_header_and_nothing_else():
    header = (REPO / "include/phaseshim_report.h").read_text()
    declared = set(re.findall(r"\b(phaseshim_report_\w+)\(", header))
    command = ["nm", "--dynamic", "--defined-only", BUILD / "libphaseshim-report.so.0"]
    listing = subprocess.check_output(command, text=True)
    assert {line.split()[-1] for line in listing.splitlines()} == declared
