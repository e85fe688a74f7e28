"""Each rule of judging, with a small program that would get another verdict without it."""

import functools
import math

import pytest

from harness import compare, validate_report
from harness.synthetic import record_pair, two_layers

pytestmark = pytest.mark.checkout

WAVE = [1.5 + math.sin(index) for index in range(16)]


def times(factor, values=WAVE):
    return [factor * value for value in values]


def jittered(values, error):
    return [value * (1 + error * (-1) ** index) for index, value in enumerate(values)]


@pytest.fixture
def judge(tmp_path):
    def judge_program(program, *options, **settings):
        return compare(*options, *record_pair(tmp_path, functools.partial(program, **settings)))

    return judge_program


def blamed(answer):
    assert answer["verdict"] == "diverged", answer
    return answer["findings"][0]["op"], answer["findings"][0]["replay"]


def assert_match(answer, note=""):
    assert answer["verdict"] == "match", answer
    assert note in " ".join(answer["notes"])


def assert_inconclusive(answer, reason):
    assert (answer["verdict"], answer["findings"]) == ("inconclusive", []), answer
    assert reason in answer["reason"]


def test_synthetic_reports_follow_the_schema(tmp_path):
    for report in record_pair(tmp_path, two_layers):
        assert validate_report(report)["state"] == "done"


# 1. Align first.


def test_graph_nodes_are_preferred_to_warm_up_launches(judge):
    def program(run):
        out = run.tensor("float32", 16)
        for factor in run.either([], [7, 8]):
            run.kernel("work", {out: times(factor)})
        for step in (1, 2):
            with run.graph():
                run.kernel("work", {out: times(step)})
            run.download(out)

    answer = judge(program)
    assert_match(answer)
    assert (answer["coverage"]["compared"], answer["coverage"]["unpaired"]) == (4, 2)


def test_replay_that_lags_a_step_is_not_paired_by_content(judge):
    def program(run):
        out = run.tensor("float32", 16)
        for factor in run.either([1, 2, 3, 4, 5], [1, 1, 2, 3, 4]):
            with run.graph():
                run.kernel("work", {out: times(factor)})
            run.download(out)

    assert blamed(judge(program)) == ("work", 2)


def test_another_kernel_for_the_same_job_is_paired_by_data_flow(judge):
    def program(run):
        product, out = run.tensor("float32", 16), run.tensor("float32", 16)
        factor = run.either(2, 3)
        with run.graph():
            run.kernel(run.either("gemv", "gemm"), {product: times(factor)})
            run.kernel("negate", {out: times(-factor)}, product)
        run.download(out)

    assert blamed(judge(program)) == ("gemm", 1)


@pytest.mark.parametrize("steps", [3, 3000], ids=["short", "long"])
def test_extra_read_back_of_the_same_size_is_no_divergence(judge, steps):
    def program(run):
        hidden, out = run.tensor("float32", 16), run.tensor("float32", 16)
        for step in range(1, steps + 1):
            with run.graph():
                run.kernel("produce", {hidden: times(step)})
                run.kernel("negate", {out: times(-step)}, hidden)
            if not run.replaying:
                run.download(hidden)
            run.download(out)

    answer = judge(program)
    assert answer["verdict"] != "diverged", answer


def uneven(run, steps, wrong_step=None):
    """Only the eager run clears a buffer in each step, and the replay run goes on for longer."""
    scratch, *layers = (run.tensor("float32", 1) for _ in range(50))
    for step in range(1, run.either(*steps) + 1):
        sign = -1 if run.replaying and step == wrong_step else 1
        if not run.replaying:
            run.kernel("clear", {scratch: [step]})
        with run.graph():
            for depth, out in enumerate(layers):
                value = sign * (step + depth / 64) * run.either(1, 1 + 2**-21)
                run.kernel(f"layer{depth}", {out: [value]}, *layers[:depth][-1:])
        run.download(out)


@pytest.mark.parametrize("steps", [(3, 4), (200, 201)], ids=["short", "long"])
def test_runs_of_unequal_length_stay_in_step(judge, steps):
    assert_inconclusive(judge(uneven, steps=steps), f"the runs part in step {steps[1]} ")
    assert blamed(judge(uneven, steps=steps, wrong_step=2)) == ("layer0", 2)


# 2. Outputs decide; arguments only explain.


def test_stack_junk_and_another_grid_decide_nothing(judge):
    def program(run):
        junk, out = run.tensor("float32", 16), run.tensor("float32", 16)
        for step in (1, 2):
            with run.graph():
                run.kernel(
                    "work", {out: times(step)}, *run.either([], [junk]), grid=run.either(1, 4)
                )
            run.download(out)

    assert_match(judge(program))


# 3. Compare where the eager run wrote.


@pytest.mark.parametrize(("real_row", "verdict"), [(WAVE, "match"), (times(2), "diverged")])
def test_padding_rows_are_ignored(judge, real_row, verdict):
    def program(run):
        out = run.tensor("float32", run.either(1, 2), 16)
        with run.graph():
            run.kernel("work", {out: run.either(WAVE, real_row + [math.nan] * 16)})
        run.download(out, 16)

    assert judge(program)["verdict"] == verdict


def test_slots_that_only_the_replay_writes_are_ignored(judge):
    def program(run):
        cache, choice = run.tensor("float32", 2, 16), run.tensor("int64", 1)
        run.upload(cache, [0] * 32)
        with run.graph():
            run.kernel("store", {cache: WAVE + run.either([], times(9))})
            run.kernel("choose", {choice: [3]}, cache)
        run.download(choice)

    answer = judge(program)
    assert (answer["verdict"], answer["notes"]) == ("match", [])


# 4. A write can leave the bytes as they were.


@pytest.mark.parametrize("idle", ["eager", "replay"])
def test_kernel_that_changed_nothing_is_still_the_writer(judge, idle):
    def program(run):
        hidden, out = run.tensor("float32", 16), run.tensor("float32", 16)
        for factor in (1, 1 if idle == run.either("eager", "replay") else 2):
            with run.graph():
                run.kernel("produce", {hidden: times(factor)})
                run.kernel("negate", {out: times(-factor)}, hidden)
            run.download(out)

    assert blamed(judge(program)) == ("produce", 2)


# 5. Noise drifts; a bug jumps.


def drifting(run, jump_at=None):
    previous, error = [], 2e-6
    with run.graph():
        for layer in range(8):
            out = run.tensor("float32", 16)
            error *= 30 if layer == jump_at else 2
            values = times(1 + layer / 8)
            run.kernel(
                f"layer{layer}", {out: run.either(values, jittered(values, error))}, *previous
            )
            previous = [out]
    run.download(out)


def test_error_that_grows_slowly_is_rounding(judge):
    answer = judge(drifting)
    assert_match(answer, "through rounding alone")
    assert answer["largest_error"]["max_rel_err"] == pytest.approx(5.12e-4, rel=0.01)


def test_error_that_jumps_is_a_bug(judge):
    answer = judge(drifting, jump_at=4)
    assert blamed(answer) == ("layer4", 1)
    assert answer["findings"][0]["inputs"] == "rounded"


def test_rtol_allows_no_drift(judge):
    assert blamed(judge(drifting, "--rtol=1e-5")) == ("layer2", 1)


# 6. A difference counts if it survives.


def differing_then(run, reader=None):
    hidden, out = run.tensor("float32", 16), run.tensor("float32", 16)
    choice, unread = run.tensor("int64", 1), run.tensor("float32", 16)
    with run.graph():
        run.kernel("produce", {hidden: times(run.either(2, 3))})
        if reader == "normalise":
            run.kernel(reader, {unread: WAVE}, hidden)
        if reader == "argmax":
            run.kernel(reader, {choice: [14]}, hidden)
        if reader == "negate":
            run.kernel(reader, {unread: times(run.either(-2, -3))}, hidden)
        run.kernel("unrelated", {out: WAVE})
    run.download(choice if reader == "argmax" else out)


def test_difference_that_nothing_reads_is_a_note(judge):
    assert_match(judge(differing_then), "1 output differed in bytes that reach no result")


def test_difference_that_turns_into_floats_that_agree_is_a_note(judge):
    assert_match(judge(differing_then, reader="normalise"), "what was computed from there agrees")


@pytest.mark.parametrize("reader", ["argmax", "negate"])
def test_difference_that_is_read_counts_though_the_host_sees_none(judge, reader):
    assert blamed(judge(differing_then, reader=reader)) == ("produce", 1)


# 7. Walk back to the root.


def test_root_is_on_the_way_to_the_host_and_not_the_first_difference(judge):
    def program(run):
        scratch, first, second, out = (run.tensor("float32", 16) for _ in range(4))
        factor = run.either(2, 3)
        with run.graph():
            run.kernel("scribble", {scratch: times(5 * factor)})
            run.kernel("sound", {first: WAVE})
            run.kernel("culprit", {second: times(factor)}, first)
            run.kernel("victim", {out: times(-factor)}, second)
        run.download(out)

    answer = judge(program)
    assert blamed(answer) == ("culprit", 1)
    assert (answer["findings"][0]["inputs"], answer["findings"][0]["origin"]) == ("equal", None)


def test_inputs_that_differ_point_at_their_last_writer(judge):
    def program(run):
        table, out = run.tensor("float32", 16), run.tensor("float32", 16)
        run.upload(table, WAVE)
        for step in (1, 2):
            overwritten = run.replaying and step == 2
            if overwritten:
                run.kernel("stranger", {table: times(9)})
            with run.graph():
                run.kernel("look_up", {out: times(9 * step if overwritten else step)}, table)
            run.download(out)

    answer = judge(program)
    assert blamed(answer) == ("look_up", 2)
    root = answer["findings"][0]
    assert (root["inputs"], root["origin"]["op"]) == ("differ", "stranger")
    assert root["origin"]["replay"] == 1


# 8. Say what was not seen.


def served(run, eager, replay, wrong_step=None):
    request, out = run.tensor("float32", 16), run.tensor("float32", 16)
    for step, factor in enumerate(run.either(eager, replay), 1):
        run.upload(request, times(factor))
        sign = 1 if run.replaying and step == wrong_step else -1
        with run.graph():
            run.kernel("negate", {out: times(sign * factor)}, request)
        run.download(out)


def test_nothing_compared_is_no_match(judge):
    assert_inconclusive(judge(lambda run: None), "nothing was compared")


def test_other_inputs_are_no_bug(judge):
    answer = judge(served, eager=[1, 2, 3], replay=[1, 2, 4])
    assert_inconclusive(answer, "the runs part in step 3: they copy different data")


@pytest.mark.parametrize(("eager", "replay"), [([1, 2, 3], [1, 2]), ([1, 2], [1, 2, 3])])
def test_run_that_goes_on_longer_is_no_match(judge, eager, replay):
    assert_inconclusive(judge(served, eager=eager, replay=replay), "the runs part in step 3")


@pytest.mark.parametrize("replay", [[1, 2], [1, 2, 4]])
def test_divergence_before_the_runs_part_stands(judge, replay):
    assert blamed(judge(served, eager=[1, 2, 3], replay=replay, wrong_step=2)) == ("negate", 2)


def test_untyped_bytes_decide_nothing(judge):
    def program(run):
        out = run.tensor("uint32", 2, typed=False)
        with run.graph():
            run.kernel("work", {out: [0x70F1E2D3, run.either(0x0A1B2C3D, 0x0A1B2C3E)]})
        run.download(out)

    assert_inconclusive(judge(program), "their type is not known")


def choosing(run, replay_choice):
    logits, choice = run.tensor("float32", 4), run.tensor("int64", 1)
    close = 2 + 2**-21
    with run.graph():
        run.kernel("project", {logits: run.either([1, close, 2, -1], [1, 2, close, -1])})
        run.kernel("argmax", {choice: [run.either(1, replay_choice)]}, logits)
    run.download(choice)


def test_near_tie_flipped_by_rounding_is_inconclusive(judge):
    assert_inconclusive(judge(choosing, replay_choice=2), "as in a near tie")


def test_choice_that_rounding_cannot_explain_is_a_bug(judge):
    assert blamed(judge(choosing, replay_choice=3)) == ("argmax", 1)


def test_match_on_a_graph_with_branches_says_so(judge):
    def program(run):
        out = run.tensor("float32", 16)
        with run.graph(concurrent=True):
            run.kernel("work", {out: WAVE})
        run.download(out)

    assert_match(judge(program), "can hide a race")


def accumulate(run, errors, first_exact=False, replay_kernel="advance"):
    """A kernel that updates its state, which is off by the next of `errors` in each replay."""
    state = run.tensor("float32", 16)
    for step, error in enumerate([0] * first_exact + errors, 1):
        with run.graph():
            name = run.either("advance", replay_kernel)
            run.kernel(name, {state: jittered(times(step), error * run.replaying)})
        run.download(state)


GROWING = [2e-6 * 3**step for step in range(8)]


def test_slight_error_of_a_node_that_was_exact_is_blamed_once_it_adds_up(judge):
    assert blamed(judge(accumulate, errors=GROWING, first_exact=True)) == ("advance", 2)


def test_slight_error_that_atomics_could_explain_is_inconclusive_once_it_adds_up(judge):
    answer = judge(accumulate, errors=GROWING)
    assert answer["verdict"] == "inconclusive", answer
    assert "step 1: advance gave a slightly different output" in answer["reason"]


def test_slight_error_that_stays_small_is_a_note(judge):
    assert_match(judge(accumulate, errors=GROWING[:4]), note="try --rtol 0")


def test_noise_of_another_kernel_may_grow_up_to_the_ceiling_and_no_further(judge):
    assert_match(judge(accumulate, errors=GROWING, replay_kernel="other"), note="rounding alone")
    answer = judge(accumulate, errors=[*GROWING, 3 * GROWING[-1]], replay_kernel="other")
    assert answer["verdict"] == "inconclusive", answer
    assert "too large to rule out a bug" in answer["reason"]


def test_longer_read_back_is_taken_for_padding_and_noted(judge):
    def program(run):
        out = run.tensor("float32", 16)
        with run.graph():
            run.kernel("fill", {out: WAVE})
        run.download(out, run.either(3, 16))

    assert_match(judge(program), note="read 64 bytes back, and the eager run 12")


def test_read_back_that_only_the_replay_makes_is_named(judge):
    def program(run):
        flag, out = run.tensor("bool", 1), run.tensor("float32", 16)
        with run.graph():
            run.kernel("fill", {out: WAVE})
        if run.replaying:
            run.kernel("any_nan", {flag: [False]}, out)
            run.download(flag)
        run.download(out)

    answer = judge(program)
    assert answer["verdict"] == "inconclusive", answer
    assert "replay.json makes a copy to the host in its step 1" in answer["reason"]


@pytest.mark.parametrize(("step", "verdict"), [(0, "match"), (1, "inconclusive")])
def test_question_that_only_the_replay_run_asks_is_excused_before_its_first_graph(
    tmp_path, step, verdict
):
    def program(run):
        flag, out = run.tensor("bool", 1), run.tensor("float32", 2)
        for number in (0, 1):
            if run.replaying and number == step:
                run.kernel("is_empty", {flag: [True]})
                run.download(flag)
            with run.graph():
                run.kernel("fill", {out: [number, 2]})
            run.download(out)
            run.records[:] = [record for record in run.records if record["t"] != "capture_end"]

    assert compare(*record_pair(tmp_path, program))["verdict"] == verdict


def test_leftovers_in_a_buffer_that_is_overwritten_are_no_input(tmp_path):
    def program(run):
        scratch = run.tensor("float32", 2)
        for step in (1, 2):
            if run.replaying:
                run.kernel("another", {scratch: [9.9, 3.3]})
            with run.graph():
                run.kernel("divide", {scratch: [run.either(step * 1.1, 1.1), 2.5]})
            run.download(scratch)

    (root,) = compare(*record_pair(tmp_path, program))["findings"]
    assert (root["op"], root["inputs"], root["origin"]) == ("divide", "none", None)
