"""A dumped tensor is the program's own, bit for bit. One that was not kept says how to get it."""

import numpy
import pytest

from harness import BUILD, printed, program
from harness.inspecting import dumped, json_of, listed, refusal, text_of, variables_in

TYPES = ["float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float64"]
TYPES += ["int16", "int64"]
BITS = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}

both_modes = pytest.mark.parametrize("mode", ["eager", "replay"])


def test_tensor_from_inside_a_replay_equals_what_the_program_reads_back(gpu):
    run = gpu.record(program("intermediates"))
    kernels = listed(run.report, "--kind", "kernel")
    assert [(op["replay"], op["in_graph"]) for op in kernels] == [(1, True)] * 8 + [(2, True)] * 8
    for op, dtype, read_back in zip(kernels, TYPES * 2, printed(run), strict=True):
        assert (op["outputs"][0]["dtype"], op["outputs"][0]["shape"]) == (dtype, [1001])
        options = ["--dtype", BITS[dtype]] if dtype in BITS else []
        array = dumped(run.report, op["id"], *options)
        assert (array.dtype.name, array.shape) == (BITS.get(dtype, dtype), (1001,))
        assert array.tobytes() == read_back
        assert dumped(run.report, op["id"], "--input", 0, *options).tobytes() == read_back
    assert not dumped(run.report, kernels[8]["id"], "--before").any()


def test_narrow_floats_are_widened_exactly(gpu):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    run = gpu.record(program("intermediates"))
    kernels = listed(run.report, "--kind", "kernel")
    for op, dtype, read_back in zip(kernels, TYPES * 2, printed(run), strict=True):
        if dtype in BITS:
            array = dumped(run.report, op["id"])
            assert array.dtype == numpy.float32
            expected = numpy.frombuffer(read_back, getattr(ml_dtypes, dtype)).astype("float32")
            assert numpy.array_equal(array, expected, equal_nan=True)


def scaled(step, count):
    return 3 * numpy.arange(step, step + count, dtype="float32")


@both_modes
@pytest.mark.parametrize(
    ("settings", "count", "step", "why"),
    [
        ({"LEVEL": "trace"}, 100, 2, "PHASESHIM_LEVEL=trace probes nothing"),
        ({"LEVEL": "digest"}, 100, 2, "PHASESHIM_LEVEL=digest keeps no values"),
        ({"EVERY": "2"}, 100, 2, "PHASESHIM_EVERY=2 did not sample step 2"),
        ({"STEPS": "3-"}, 100, 2, "step 2 lies before the window of probed steps"),
        ({"STEPS": "1"}, 100, 2, "step 2 lies after the window of probed steps"),
        ({"KERNELS": "add*"}, 100, 2, "PHASESHIM_KERNELS did not select this kernel"),
        ({"MAX_VALUES": "1K"}, 1000, 2, "its 4000 bytes exceed PHASESHIM_MAX_VALUES=1K"),
        ({}, 70000, 2, "its 280000 bytes exceed PHASESHIM_MAX_VALUES=256K"),
        ({"MAX_VALUES": "1K", "MAX_DIGEST": "2K"}, 1000, 2, "exceed PHASESHIM_MAX_DIGEST=2K"),
        ({"RING": "64K"}, 4000, 2, " PHASESHIM_RING=64K"),
        ({"DISK": "512K"}, 4000, 16, "the files had reached half of PHASESHIM_DISK=512K"),
        ({"STEP_KERNEL": "scale*", "LEVEL": "trace"}, 100, 2, "probes nothing"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_value_that_was_not_kept_says_why_and_how_to_get_it(gpu, mode, settings, count, step, why):
    command = program("pipeline"), mode, f"count={count}", f"steps={step + 1}"
    settings = {f"PHASESHIM_{name}": value for name, value in settings.items()}
    first = gpu.record(*command, env=settings).report
    wanted = listed(first, "--kernel", "scale")[step - 1]["id"]
    target = first.with_name("absent.npy")
    complaint = refusal("dump", first, wanted, target)
    assert why in complaint
    assert not target.exists()
    assert why in " ".join(text_of("show", first, wanted).split())
    assert variables_in(text_of("show", first, wanted)) == variables_in(complaint)

    for kept in (settings, {}):
        second = gpu.record(*command, env=kept | variables_in(complaint)).report
        assert numpy.array_equal(dumped(second, wanted), scaled(step, count))
        kernels = listed(second, "--kind", "kernel")
        kept_values = [op for op in kernels for out in op["outputs"] if out["kept"] == "values"]
        assert wanted in [op["id"] for op in kept_values]
        assert len(kept_values) <= 2


@both_modes
def test_dropped_probes_are_named_and_a_second_run_keeps_them(gpu, mode):
    command = program("backlog"), mode
    first = gpu.record(*command, env={"PHASESHIM_RING": "64K"}).report
    last = listed(first, "--kind", "kernel")[-1]["id"]
    complaint = refusal("dump", first, last, "-")
    assert "its probes were dropped" in complaint
    second = gpu.record(*command, env={"PHASESHIM_RING": "64K"} | variables_in(complaint))
    assert dumped(second.report, last).tobytes() == printed(second)[0]


def test_node_of_a_graph_that_is_probed_only_around_has_no_values(gpu):
    report = gpu.record(program("graph_shapes"), "allocation").report
    for op in listed(report, "--kind", "kernel", "--replay", 1):
        complaint = refusal("dump", report, op["id"], "-")
        assert "probed only around the whole launch" in complaint
        assert "allocates or frees memory" in complaint
    assert "allocates" in json_of("list", report, "--graphs")["graphs"][0]["unprobed"]


def test_long_upload_is_taken_from_its_reader(gpu):
    report = gpu.record(program("pipeline"), "count=5000", "steps=1").report
    upload = listed(report, "--kind", "upload")[-1]["id"]
    assert "take it as an input of the kernel" in refusal("dump", report, upload, "-")
    assert numpy.array_equal(dumped(report, "scale", "--input", 0) * 3, scaled(1, 5000))


def test_missing_or_damaged_values_are_never_zeros(gpu):
    report = gpu.record(program("pipeline"), "steps=1").report
    values = report.with_name(report.name + ".values")
    whole = values.read_bytes()
    values.write_bytes(whole[:24] + bytes(len(whole) - 24))
    assert "is damaged or cut short" in refusal("dump", report, "add", "-")
    values.unlink()
    assert "keep the .values file beside its report" in refusal("dump", report, "add", "-")
    assert len(listed(report, "--kind", "kernel")) == 2


def test_arguments_are_read_by_their_types(gpu):
    report = gpu.record(program("pipeline"), "replay", "steps=1").report
    arguments = json_of("show", report, "scale")["operation"]["arguments"]
    assert [(each["type"], each.get("value")) for each in arguments] == [
        ("float*", None),
        ("float const*", None),
        ("float", 3),
        ("unsigned int", 100),
    ]
    assert [(each["outputs"], each["inputs"]) for each in arguments[:2]] == [([0], []), ([], [0])]
    text = text_of("show", report, "scale")
    assert "argument 1  float const*: input 0\n  argument 2  float: 3\n" in text


@pytest.mark.parametrize("mode", [["--eager"], []], ids=["eager", "replay"])
def test_dump_by_id_alone_skips_records_and_gives_the_same(gpu, mode):
    report = gpu.record(BUILD / "examples/serve", *mode).report
    operations = listed(report)
    for op in [*operations[::23], operations[-1]]:
        for number in range(len(op["outputs"])):
            if op["outputs"][number]["kept"] == "values":
                quick = dumped(report, op["id"], "--output", number)
                full = dumped(report, op["id"], "--output", number, "--step", op["step"])
                assert (quick.dtype, quick.tobytes()) == (full.dtype, full.tobytes())

    # Only a reading that skips the last operation can overlook that it is damaged.
    first = next(op for op in operations if op["kind"] == "kernel")
    before, _, after = report.read_text().rpartition('"in":[')
    report.write_text(f'{before}"in":[0,{after}')
    assert dumped(report, first["id"]).size
    assert "is damaged" in refusal("list", report)


def test_ids_and_device_times_from_cupti_are_shown(gpu):
    report = gpu.record(program("timed_graphs"), env={"PHASESHIM_CUPTI": "timing"}).report
    nodes = listed(report, "--replay", 2, "--kind", "kernel")
    if nodes[0]["correlation"] is None:
        pytest.skip("CUPTI did not attach")
    assert len({op["correlation"] for op in nodes}) == 1
    assert len({op["node_id"] for op in nodes}) == len(nodes) == 5
    start, end = nodes[0]["device_time"]
    assert start <= end <= nodes[1]["device_time"][0]
    assert f"{(end - start) / 1e3:.3f}" in text_of("list", report, "--replay", 2)
    shown = f"correlation {nodes[0]['correlation']}, node id {nodes[0]['node_id']}, "
    assert shown in text_of("show", report, nodes[0]["id"])
