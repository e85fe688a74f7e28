"""The text leads with the answer and fits one screen, and the JSON has the promised fields."""

import functools
import os

import pytest

from harness import compare, screen
from harness.synthetic import record_pair, two_layers

pytestmark = pytest.mark.checkout

MULTIPLY = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<float, float, "
    "float, at::native::binary_internal::MulFunctor<float> >, std::array<char*, 2ul> >(int)"
)
# As it is recorded, as the text shows it, and as the JSON has it.
ODD_NAMES = [
    ("a\x1b[2J\nb\tc\x7f", r"a\x1b[2J\x0ab\x09c\x7f", None),
    ('"a" \\ %s %n', '"a" \\ %s %n', None),
    (os.fsdecode(b"caf\xe9 \xc3"), r"caf\xe9 \xc3", "caf\ufffd \ufffd"),
    ("größe_核", "größe_核", None),
    ("a\x9b\u202e", r"a\xc2\x9b\xe2\x80\xae", None),
]


def with_bug(folder, name=MULTIPLY):
    return record_pair(folder, functools.partial(two_layers, bug=True, name=name))


def nearly_equal(run):
    out = run.tensor("float32", 8)
    for step in (1, 2, 3):
        error = run.either(0, 2**-18 if step == 2 else 2**-20)
        with run.graph():
            run.kernel("fill(float*)", {out: [step] * 5 + [step * (1 + error)] + [step] * 2})
        run.download(out)


def types(fields, names):
    return {name: type(fields[name]) for name in names}


def test_text_of_a_divergence(tmp_path):
    assert screen(*with_bug(tmp_path)).splitlines() == [
        "diverged: vectorized_elementwise_kernel<MulFunctor> first went wrong in replay 2 (step 2)",
        "  where       operation 6",
        "  cause       unknown",
        "  output      1 of 6 elements differs (float32 [2, 3])",
        "  largest     relative error 0.25 at index 4 [1, 1]: eager 48, replay 60",
        "  inputs      equal, bit for bit",
        "  effect      the host read wrong values in step 2",
        "  next        Check its arguments and grid: a graph keeps those that it had at capture.",
        "  coverage    8 operations compared, 0 partly, 0 unchecked",
        "              PyTorch adapter attached",
    ]


def test_text_of_a_match(tmp_path):
    assert screen(*record_pair(tmp_path, nearly_equal)).splitlines() == [
        "match: 48 elements compared, over 3 steps and 3 replays",
        "  largest     relative error 3.81e-06 at index 5: eager 2, replay 2.0000076",
        "              in fill, in replay 2 (step 2)",
        "  coverage    6 operations compared, 0 partly, 0 unchecked",
        "              PyTorch adapter attached",
    ]


def test_text_of_an_inconclusive_comparison(tmp_path, monkeypatch):
    _, replay = record_pair(tmp_path, two_layers)
    replay.write_text(replay.read_text().replace('"done"', '"busy"'))
    monkeypatch.chdir(tmp_path)
    assert screen("eager.json", "replay.json").splitlines()[:2] == [
        "inconclusive: replay.json is incomplete: the program was still at work after step 3",
        "  next        record again, and stop the program only when it is idle",
    ]


def test_text_names_the_writers_of_inputs_that_differ(tmp_path):
    def program(run):
        table, out = run.tensor("float32", 2), run.tensor("float32", 2)
        run.upload(table, [1, 2])
        if run.replaying:
            run.kernel("stranger", {table: [1, 5]})
        with run.graph():
            run.kernel("look_up", {out: [-1, run.either(-2, -5)]}, table)
        run.download(out)

    assert screen(*record_pair(tmp_path, program)).splitlines()[5:8] == [
        "  inputs      not equal: 1 of 2 elements differs (float32 [2])",
        "  written by  eager: copy to device, in step 1",
        "              replay: stranger, before the first replay",
    ]


@pytest.mark.parametrize("length", [*range(52, 72, 2), 5000])
def test_long_headline_is_wrapped_with_the_replay_in_one_piece(tmp_path, length):
    text = screen(*with_bug(tmp_path, f"void {'k' * (length - 30)}<{'F' * 37}>()"))
    assert text.startswith("diverged: kkkk")
    assert "replay 2" in text
    assert "(step 2)" in text


@pytest.mark.parametrize("reason", ["word " * 2000, "é" * 2000, "x" + "核" * 2000, "\n" * 2000])
def test_long_reason_and_path_still_fit(tmp_path, reason):
    def program(run):
        two_layers(run)
        run.records.append({"t": "gap", "reason": reason})

    folder = tmp_path / ("d" * 150)
    folder.mkdir()
    text = screen(*reversed(record_pair(folder, program)))
    assert text.startswith("inconclusive: /")
    assert "...\n  next " in text


@pytest.mark.parametrize(("name", "shown", "in_json"), ODD_NAMES, ids=range(len(ODD_NAMES)))
def test_odd_kernel_name_stays_text(tmp_path, name, shown, in_json):
    reports = with_bug(tmp_path, name)
    assert screen(*reports).startswith(f"diverged: {shown} first went wrong")
    assert compare(*reports)["findings"][0]["op"] == (in_json or name)


@pytest.mark.parametrize(("name", "shown", "in_json"), ODD_NAMES, ids=range(len(ODD_NAMES)))
def test_odd_file_name_stays_text(tmp_path, monkeypatch, name, shown, in_json):
    eager, replay = record_pair(tmp_path, two_layers)
    replay.rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert f"cannot read {shown}.values" in screen(eager, name)
    assert f"cannot read {in_json or name}.values" in compare(eager, name)["notes"][0]


def test_json_of_a_divergence(tmp_path):
    answer = compare(*with_bug(tmp_path))
    assert (answer["schema"], answer["verdict"]) == (1, "diverged")
    (root,) = answer["findings"]
    expected = {"cause": "unknown", "also_possible": [], "step": 2, "replay": 2, "op": MULTIPLY}
    expected |= {"max_rel_err": 0.25, "worst_index": 4, "origin": None, "inputs": "equal"}
    expected |= {"short_op": "vectorized_elementwise_kernel<MulFunctor>", "shape": [2, 3]}
    assert {name: root[name] for name in expected} == expected
    assert types(root, expected) == types(expected, expected)
    assert root["advice"].startswith("Check its arguments")
    counts = ["compared", "partly", "unchecked"]
    assert types(answer["coverage"], counts) == dict.fromkeys(counts, int)


def test_json_of_a_match(tmp_path):
    answer = compare(*record_pair(tmp_path, nearly_equal))
    assert (answer["verdict"], answer["findings"], answer["adapter"]) == ("match", [], True)
    expected = {"compared": 6, "partly": 0, "unchecked": 0, "unpaired": 0, "elements": 48}
    assert answer["coverage"] == {**expected, "steps": 3}
    largest = answer["largest_error"]
    assert (largest["op"], largest["replay"], largest["worst_index"]) == ("fill(float*)", 2, 5)
    assert largest["max_rel_err"] == pytest.approx(2**-18)


def test_both_forms_say_when_the_adapter_is_missing(tmp_path):
    def program(run):
        run.records.clear()
        two_layers(run)

    reports = record_pair(tmp_path, program)
    assert compare(*reports)["adapter"] is False
    assert "PyTorch adapter not attached" in screen(*reports)
