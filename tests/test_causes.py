"""Which cause a finding gets, which evidence wins, and which bugs are findings of their own."""

import pytest

from harness import compare, phasediff
from harness.synthetic import record_pair

pytestmark = pytest.mark.checkout


def findings(folder, program):
    answer = compare(*record_pair(folder, program))
    assert answer["verdict"] == "diverged", answer
    return answer["findings"]


def floats(run, count):
    return [run.tensor("float32", 2) for _ in range(count)]


def row(step):
    return [step + 0.5, step + 0.25]


def negated(values):
    return [-value for value in values]


@pytest.mark.parametrize(
    ("goes_to", "cause", "others"),
    [("nowhere", "missed-update", []), ("elsewhere", "stale-pointer", ["missed-update"])],
)
def test_the_right_bytes_at_another_address_outrank_a_missing_write(
    tmp_path, goes_to, cause, others
):
    def program(run):
        x, other, out = floats(run, 3)
        for step in (1, 2):
            if step == 1 or not run.replaying:
                run.upload(x, row(step))
            elif goes_to == "elsewhere":
                run.upload(other, row(step))
            with run.graph():
                run.kernel("negate", {out: negated(row(run.either(step, 1)))}, x)
            run.download(out)

    (root,) = findings(tmp_path, program)
    assert (root["cause"], root["also_possible"], root["replay"]) == (cause, others, 2)
    assert (root["origin"]["op"], root["origin"]["run"]) == ("copy to device", "replay")
    assert root["origin"]["step"] == (2 if goes_to == "elsewhere" else 1)
    assert root["evidence"].startswith("It reads a [2] float32 tensor last written")


def test_state_from_the_last_replay_outranks_a_missing_write(tmp_path):
    def program(run):
        x, total = floats(run, 2)
        run.upload(x, [1, 2])
        for step in (1, 2):
            if step == 1 or not run.replaying:
                run.kernel("clear", {total: [0, 0]})
            with run.graph():
                run.kernel("add", {total: run.either([1, 2], [step, 2 * step])}, x)
            run.download(total)

    (root,) = findings(tmp_path, program)
    assert root["cause"] == "missing-reset"
    assert "missed-update" in root["also_possible"]
    assert (root["origin"]["op"], root["origin"]["replay"]) == ("add", 1)


@pytest.mark.parametrize(("first", "cause"), [(1, "not-captured"), (2, "frozen-shape")])
def test_a_kernel_that_the_graph_lacks_is_a_frozen_path_if_it_is_new(tmp_path, first, cause):
    def program(run):
        x, bias, hidden, out = floats(run, 4)
        run.upload(bias, [10, 10])
        for step in (1, 2):
            values = negated(row(step))
            run.upload(x, row(step))
            with run.graph():
                run.kernel("negate", {hidden: values}, x)
                if step >= first and not run.replaying:
                    values = [value + 10 for value in values]
                    run.kernel("add_bias", {hidden: values}, bias)
                run.kernel("double", {out: [2 * value for value in values]}, hidden)
            run.download(out)

    (root,) = findings(tmp_path, program)
    assert (root["cause"], root["op"], root["replay"]) == (cause, "double", first)
    assert (root["origin"]["op"], root["origin"]["run"]) == ("add_bias", "eager")
    assert ("graph" in root) == (cause == "frozen-shape")


def test_a_host_that_reads_its_swapped_buffer_is_a_stale_swap(tmp_path):
    def program(run):
        field, spare = captured = floats(run, 2)
        run.upload(field, row(0))
        for step in (1, 2, 3):
            source, target = run.either((field, spare), captured)
            with run.graph():
                run.kernel("advance", {target: row(run.either(step, 1))}, source)
            field, spare = spare, field
            run.download(field)

    assert [root["cause"] for root in findings(tmp_path, program)] == ["stale-swap"]


def two_bugs(run, chained, stale):
    """A scale is frozen from step 2. With `stale`, a bias is not refreshed from step 3."""
    x, bias, scaled, shifted, out = floats(run, 5)
    for step in (1, 2, 3, 4):
        scale = run.either(float(step), 1.0)
        filled = min(step, 2) if stale and run.replaying else step
        run.upload(x, row(step))
        if filled == step:
            run.upload(bias, row(10 * step))
        products = [scale * value for value in row(step)]
        base = products if chained else row(step)
        sums = [a + b for a, b in zip(base, row(10 * filled), strict=True)]
        with run.graph():
            run.kernel("scale", {scaled: products}, x, scalar=scale)
            run.kernel("shift", {shifted: sums}, scaled if chained else x, bias)
            joined = [a + b for a, b in zip(products, sums, strict=True)]
            run.kernel("join", {out: joined}, scaled, shifted)
        run.download(out)


@pytest.mark.parametrize("chained", [False, True], ids=["side-by-side", "chained"])
@pytest.mark.parametrize("stale", [False, True], ids=["one-bug", "two-bugs"])
def test_consequences_fold_and_independent_bugs_do_not(tmp_path, chained, stale):
    reports = record_pair(tmp_path, lambda run: two_bugs(run, chained, stale))
    found = [(each["cause"], each["op"], each["replay"]) for each in compare(*reports)["findings"]]
    assert found == [("frozen-scalar", "scale", 2), ("missed-update", "shift", 3)][: 1 + stale]

    text = phasediff(*reports).stdout
    assert "  cause       frozen-scalar\n  evidence    An argument is 2 in the eager run" in text
    assert ("and apart from that: shift went wrong in replay 3" in text) == stale


def test_bytes_that_the_victim_spoils_in_the_wrong_place_are_no_second_bug(tmp_path):
    def program(run):
        cache, slot = run.tensor("float32", 4), run.tensor("int64", 1)
        key, first = run.tensor("float32", 1), run.tensor("float32", 1)
        run.upload(cache, [1, 2, 3, 4])
        for step in (1, 2):
            place = run.either(step - 1, 0)
            run.upload(key, [10 * step])
            if step == 1 or not run.replaying:
                run.upload(slot, [place])
            with run.graph():
                run.kernel("store", {cache: [None] * place + [10 * step]}, slot, key)
                run.kernel("load_first", {first: [10 if place else 10 * step]}, cache)
            run.download(first)
        run.download(cache)

    assert len(findings(tmp_path, program)) == 1


def test_a_choice_that_the_first_bug_flips_by_a_hair_is_no_second_bug(tmp_path):
    def program(run):
        x, scaled, scores = floats(run, 3)
        choice = run.tensor("int64", 1)
        run.upload(x, [1, 2])
        for step in (1, 2):
            scale = run.either(float(step), 1.0)
            near_tie = [1, 1 + 1e-6 * (scale - 1.5)]
            with run.graph():
                run.kernel("scale", {scaled: [scale, 2 * scale]}, x, scalar=scale)
                run.kernel("saturate", {scores: near_tie}, scaled)
                run.kernel("choose", {choice: [int(scale > 1.5)]}, scores, scalar=scale + 7)
            run.download(scaled)
            run.download(choice)

    assert [root["op"] for root in findings(tmp_path, program)] == ["scale"]


WAVE = [(-1) ** index * (1 + index / 16) for index in range(16)]


@pytest.mark.parametrize(
    ("factor", "argument", "verdict"),
    [
        (1 + 1 / 64, 1 + 1 / 64, "diverged"),
        (1 + 1 / 64, 1 / (1 + 1 / 64), "diverged"),
        (1 + 1 / 64, 1, "match"),
        (1 + 1 / 64, 3, "match"),
        (1, 1 + 1 / 64, "match"),
    ],
)
def test_an_error_within_tolerance_counts_if_an_argument_explains_it(
    tmp_path, factor, argument, verdict
):
    def program(run):
        x, out = run.tensor("bfloat16", 16), run.tensor("bfloat16", 16)
        run.upload(x, WAVE)
        for step in (1, 2):
            actual, passed = (factor, argument) if step == 2 and not run.replaying else (1, 1)
            with run.graph():
                run.kernel("scale", {out: [actual * value for value in WAVE]}, x, scalar=passed)
            run.download(out)

    answer = compare(*record_pair(tmp_path, program))
    found = [(each["cause"], each["replay"]) for each in answer["findings"]]
    assert (answer["verdict"], found) == (verdict, [("frozen-scalar", 2)] * (verdict != "match"))


def test_a_victim_that_nothing_explains_yields_to_a_root_that_noise_had_hidden(tmp_path):
    def program(run):
        x, bias, hidden, turned, out = (run.tensor("bfloat16", 16) for _ in range(5))
        for step in (1, 2):
            values = [step * value for value in WAVE]
            run.upload(x, values)
            with run.graph():
                if not run.replaying:
                    run.kernel("make_bias", {bias: [step] * 16}, x)
                sums = [value + run.either(step, 0) for value in values]
                run.kernel("add", {hidden: sums}, x, bias)
                run.kernel("negate", {turned: negated(sums)}, hidden)
                error = run.either(0, 1 / 64 if step == 1 else 1)
                run.kernel("mix", {out: [value + error for value in values]}, turned)
            run.download(out)

    (root,) = findings(tmp_path, program)
    assert (root["cause"], root["op"], root["replay"]) == ("not-captured", "add", 1)


def test_a_wrong_output_with_nothing_to_explain_it_is_unknown(tmp_path):
    def program(run):
        x, out = floats(run, 2)
        run.upload(x, row(1))
        with run.graph():
            run.kernel("scale", {out: row(run.either(2, 3))}, x, scalar=2.0)
        run.download(out)

    (root,) = findings(tmp_path, program)
    assert (root["cause"], root["also_possible"], root["evidence"]) == ("unknown", [], None)
    assert "a __device__ or __constant__ variable" in root["advice"]
