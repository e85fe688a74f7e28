"""Each dtype is judged by its own tolerance, and the verdict gives the element that decided."""

import math
import struct

import pytest

from harness import compare, phasediff
from harness.synthetic import record_pair

pytestmark = pytest.mark.checkout

# An eager value, the nearest replay values inside and outside the tolerance, and a worse one.
FLOATS = {
    "float64": (1.0, 1 + 0.99e-12, 1 + 1.01e-12, 1 + 3e-12),
    "float32": (1.0, 1 + 83 * 2**-23, 1 + 84 * 2**-23, 1 + 200 * 2**-23),
    "float16": (1.0, 1 + 2 * 2**-10, 1 + 3 * 2**-10, 1 + 5 * 2**-10),
    "bfloat16": (1.0, 1 + 2 * 2**-7, 1 + 3 * 2**-7, 1 + 5 * 2**-7),
    "float8_e4m3fn": (1.0, 1.125, 1.25, 1.5),
    "float8_e5m2": (1.0, 1.25, 1.5, 1.75),
}
EXTREME_INTEGERS = {
    **{f"int{bits}": -(2 ** (bits - 1)) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": 2**bits - 2 for bits in (8, 16, 32, 64)},
}
WITH_INFINITY = [dtype for dtype in FLOATS if dtype != "float8_e4m3fn"]
NO_NUMBER = 1e308


@pytest.fixture
def reports(tmp_path):
    def of_one_kernel(dtype, eager, replay, **options):
        def program(run):
            out = run.tensor(dtype, len(eager), **options)
            with run.graph():
                run.kernel("fill", {out: run.either(eager, replay)})
            run.download(out)

        return record_pair(tmp_path, program)

    return of_one_kernel


def root_of(answer):
    assert answer["verdict"] == "diverged", answer
    assert answer["findings"][0]["op"] == "fill"
    return answer["findings"][0]


def worst(error):
    return error["worst_index"], error["eager_value"], error["replay_value"]


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_just_inside_its_tolerance_matches(reports, dtype):
    value, inside, *_ = FLOATS[dtype]
    answer = compare(*reports(dtype, [value] * 4, [value, value, inside, value]))
    assert (answer["verdict"], answer["notes"]) == ("match", [])
    largest = answer["largest_error"]
    assert (largest["dtype"], worst(largest)) == (dtype, (2, value, inside))
    assert largest["max_rel_err"] == pytest.approx(inside - value, rel=1e-9, abs=0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_just_outside_its_tolerance_diverges(reports, dtype):
    value, inside, outside, _ = FLOATS[dtype]
    root = root_of(compare(*reports(dtype, [-value] * 4, [-value, -inside, -value, -outside])))
    assert (root["dtype"], root["differing"], root["elements"]) == (dtype, 1, 4)
    assert worst(root) == (3, -value, -outside)
    assert root["max_rel_err"] == pytest.approx(outside - value, rel=1e-9, abs=0)


@pytest.mark.parametrize("dtype", FLOATS)
def test_worst_of_several_wrong_floats_is_named(reports, dtype):
    value, inside, outside, worse = FLOATS[dtype]
    root = root_of(compare(*reports(dtype, [value] * 5, [outside, inside, worse, value, outside])))
    assert (root["differing"], worst(root)) == (3, (2, value, worse))


@pytest.mark.parametrize("dtype", [*EXTREME_INTEGERS, "bool"])
def test_equal_integers_match(reports, dtype):
    values = [0, 1, EXTREME_INTEGERS.get(dtype, 1)]
    answer = compare(*reports(dtype, values, values))
    assert (answer["verdict"], answer["largest_error"]) == ("match", None)


@pytest.mark.parametrize(("dtype", "value"), EXTREME_INTEGERS.items())
def test_integers_that_differ_in_the_last_bit_diverge(reports, dtype, value):
    pair = reports(dtype, [1, value, 3], [1, value + 1, 3])
    root = root_of(compare("--rtol=0.5", "--atol=5", *pair))
    assert (root["dtype"], root["differing"], worst(root)) == (dtype, 1, (1, value, value + 1))
    assert f"at index 1: eager {value}, replay {value + 1}" in " ".join(
        phasediff(*pair).stdout.split()
    )


@pytest.mark.parametrize(("dtype", "value"), EXTREME_INTEGERS.items())
def test_last_bit_of_an_integer_has_a_relative_error(reports, dtype, value):
    root = root_of(compare(*reports(dtype, [value], [value + 1])))
    assert root["max_rel_err"] == pytest.approx(1 / abs(value), rel=1e-9, abs=0)


def test_flipped_bool_diverges(reports):
    root = root_of(compare(*reports("bool", [True, True, False], [True, False, False])))
    assert (root["differing"], root["max_rel_err"], worst(root)) == (1, 1, (1, 1, 0))


@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_equals_any_nan_and_zero_has_no_sign(reports, dtype):
    answer = compare("--rtol=0", *reports(dtype, [math.nan, 0.0, 1], [-math.nan, -0.0, 1]))
    assert (answer["verdict"], answer["largest_error"]) == ("match", None)


@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_against_a_number_diverges_at_any_tolerance(reports, dtype):
    pair = reports(dtype, [1, 2, 3], [1, -math.nan, 3])
    root = root_of(compare("--rtol=1e30", "--atol=1e30", *pair))
    assert (root["differing"], root["max_rel_err"], worst(root)) == (1, NO_NUMBER, (1, 2, "nan"))
    assert "eager 2, replay nan" in phasediff(*pair).stdout
    assert worst(root_of(compare(*reports(dtype, [1, math.nan], [1, 2])))) == (1, "nan", 2)


@pytest.mark.parametrize("dtype", WITH_INFINITY)
@pytest.mark.parametrize(
    ("eager", "replay", "shown"),
    [
        (2, math.inf, (2, "inf")),
        (-math.inf, 2, ("-inf", 2)),
        (math.inf, -math.inf, ("inf", "-inf")),
    ],
)
def test_infinity_equals_only_itself(reports, dtype, eager, replay, shown):
    root = root_of(compare(*reports(dtype, [math.inf, eager, 1], [math.inf, replay, 1])))
    assert (root["differing"], root["max_rel_err"], worst(root)) == (1, NO_NUMBER, (1, *shown))


def test_error_against_zero_is_taken_over_the_smallest_magnitude(reports):
    root = root_of(compare(*reports("float32", [0, 1], [0.5, 1])))
    assert root["max_rel_err"] == pytest.approx(0.5 / 1e-9)


def test_neighbouring_doubles_are_printed_apart(reports):
    above = math.nextafter(0.1, 1)
    pair = reports("float64", [0.1], [above])
    assert worst(root_of(compare("--rtol=0", *pair))) == (0, 0.1, above)
    assert "0.10000000000000002" in phasediff("--rtol=0", *pair).stdout


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ([], "diverged"),
        (["--rtol=0.0625"], "match"),
        (["--rtol=0.06"], "diverged"),
        (["--atol=0.5"], "match"),
        (["--atol=0.49"], "diverged"),
        (["--rtol=0.03125", "--atol=0.25"], "match"),
        (["--rtol=0.03125", "--atol=0.24"], "diverged"),
    ],
)
def test_atol_adds_to_rtol(reports, options, verdict):
    assert compare(*options, *reports("float32", [1, 8], [1, 8.5]))["verdict"] == verdict


def test_rtol_is_final(reports):
    pair = reports("float32", [100, 2**-10], [100, 2**-10 + 2**-20])
    lenient = compare(*pair)
    assert lenient["verdict"] == "match"
    assert "through rounding alone" in lenient["notes"][0]
    assert root_of(compare("--rtol=1e-5", *pair))["worst_index"] == 1


def test_untyped_floats_are_judged_in_an_inferred_dtype(reports):
    eager = struct.unpack("<32f", struct.pack("<32f", *(math.sin(i + 1) for i in range(32))))
    root = root_of(compare(*reports("float32", eager, [*eager[:-1], 7], typed=False)))
    assert (root["dtype"], root["dtype_inferred"]) == ("float32", True)
    assert worst(root) == (31, eager[31], 7)
