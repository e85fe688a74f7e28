"""Snapshots hold the very bits that the program computed, and a probe's digests are the host's."""

import math

import pytest

from harness import Recording, floats, printed, program, record_unharmed
from harness.values import region_hash

DTYPES = [
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
    *("int16", "int64", None),
]
DIGESTS = {"PHASESHIM_MAX_VALUES": "0"}


@pytest.mark.parametrize("download", ["blocking", "async"])
@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_every_intermediate_is_recorded_bit_for_bit(gpu, mode, download):
    count = 5001
    run, recording = record_unharmed(gpu, program("pipeline"), mode, download, f"count={count}")
    assert recording.is_whole
    assert recording.outputs("download") == printed(run)

    kernels = recording.of_kind("kernel")
    assert [op["step"] for op in kernels] == [1, 1, 2, 2, 3, 3]
    assert all(("replay" in op) == (mode == "replay") for op in kernels)
    old_y = floats(range(-1000, count - 1000))
    for step, scale, add in zip((1, 2, 3), kernels[::2], kernels[1::2], strict=True):
        x, y, z = (floats(n * (step + i) for i in range(count)) for n in (1, 3, 4))
        assert [recording.before(scale, i).values for i in (0, 1)] == [old_y, x]
        assert recording.output(scale).values == recording.before(add, 2).values == y
        assert recording.output(add).values == z == printed(run)[step - 1]
        assert int(add["out"][0][4], 16) == region_hash(z)
        old_y = y


def test_an_output_spans_the_bytes_that_changed(gpu):
    recording = Recording(gpu.record(program("pipeline")).report)
    for op in recording.of_kind("kernel"):
        pairs = zip(recording.before(op, 0).values, recording.output(op).values, strict=True)
        changed = [offset for offset, (old, new) in enumerate(pairs) if old != new]
        assert op["out"][0][2:4] == [changed[0], changed[-1] + 1]


def test_values_of_every_element_type_are_kept(gpu):
    run, recording = record_unharmed(gpu, program("element_types"))
    assert recording.outputs("kernel") == recording.outputs("download") == printed(run)
    assert [op["regions"][0].get("dtype") for op in recording.of_kind("kernel")] == DTYPES


# A real driver may itself set a trap off.
@pytest.mark.parametrize(
    "variant",
    ["default", "skip=1", "skip=4", "flush", pytest.param("trap", marks=pytest.mark.standin)],
)
def test_device_digests_equal_the_hosts(gpu, variant):
    run, recording = record_unharmed(gpu, program("element_types"), variant, env=DIGESTS)
    kernels, downloads = recording.of_kind("kernel"), recording.of_kind("download")
    assert len(kernels) == len(DTYPES)
    for kernel, download, values in zip(kernels, downloads, printed(run), strict=True):
        device, host = recording.output(kernel), recording.output(download)
        assert device.hash == host.hash == region_hash(values) == int(kernel["out"][0][4], 16)
        assert device._replace(digests=None) == host._replace(digests=None)
        for ours, theirs in zip(device.digests, host.digests, strict=True):
            assert_same_but_for_summation_order(ours, theirs)


def assert_same_but_for_summation_order(device, host):
    assert (device.hash, device.specials) == (host.hash, host.specials)
    assert device.largest == host.largest
    assert math.isclose(device.sum_of_squares, host.sum_of_squares, rel_tol=1e-4, abs_tol=1e-37)
    assert abs(device.projection - host.projection) <= 1e-4 * host.largest + 1e-37


@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_regions_get_values_then_digests_then_a_window_as_they_grow(gpu, mode):
    def last_kernel(count):
        limits = {"PHASESHIM_MAX_VALUES": "4K", "PHASESHIM_MAX_DIGEST": "128K"}
        run = gpu.record(program("pipeline"), mode, "steps=1", f"count={count}", env=limits)
        recording = Recording(run.report)
        add = recording.of_kind("kernel")[-1]
        return add["regions"][0], recording.output(add), printed(run)[0]

    _, output, read_back = last_kernel(1024)
    assert output.values == read_back
    _, output, read_back = last_kernel(32768)
    assert (output.values, output.hash) == (None, region_hash(read_back))
    region, output, read_back = last_kernel(32769)
    assert (region["bounds"], output.hash) == ("window", region_hash(read_back[: 64 << 10]))
