"""Runs that part for a reason that is no bug: a near tie, other inputs or another seed."""

import functools
import math
import re

import pytest

from harness import BUILD, REPO, compare, screen
from harness.synthetic import record_pair

HARMLESS = BUILD / "tests/harmless/harmless"
SAMPLER = REPO / "tests/harmless/sampler.py"
TIE = "made another choice through rounding alone"
SCORES = [1.5 + math.sin(index) for index in range(16)]

synthetic = pytest.mark.checkout


def reason(answer):
    assert (answer["verdict"], answer["findings"]) == ("inconclusive", []), answer
    return answer["reason"]


def blamed(answer):
    assert answer["verdict"] == "diverged", answer
    return answer["findings"][0]["short_op"], answer["findings"][0]["replay"]


@pytest.fixture
def judge(tmp_path):
    def judge_program(program, **settings):
        return compare(*record_pair(tmp_path, functools.partial(program, **settings)))

    return judge_program


def rounded(run, values, error=0.008):
    """In the replay, each of the values is an ulp of bfloat16 off."""
    return [value * (1 + run.replaying * error * (-1) ** at) for at, value in enumerate(values)]


def decoding(run, frozen_seed=False, wrong_scale_from=9, on_host=False, error=0.008, token=5):
    """From step 3 on the replay has other tokens, and so other values everywhere."""
    dtype = "bfloat16" if error > 1e-4 else "float32"
    last, chosen = run.tensor("int64", 1), run.tensor("int64", 1)
    scores, state = run.tensor(dtype, 16), run.tensor("float32", 16)
    previous = 1
    for step in range(1, 6):
        run.upload(last, [previous])
        logits = rounded(run, [previous * value for value in SCORES], error)
        previous = token + step - 3 if run.replaying and step >= 3 else step + 1
        seed = 1 + (frozen_seed and step >= 3 and not run.replaying)
        scale = 1 + (step >= wrong_scale_from and not run.replaying)
        with run.graph():
            run.kernel("project", {scores: logits}, last, grid=run.either(1, 2))
            if not on_host:
                run.kernel("sample", {chosen: [previous]}, scores, scalar=seed)
            run.kernel("scale", {state: [scale * step * value for value in SCORES]}, scalar=scale)
        run.download(scores if on_host else chosen)
        run.download(state)
    for record in run.records:
        if record.get("name") == "sample":
            record["params"] = [[0, 8], [8, 8], [16, 4]]


@synthetic
def test_rest_of_the_run_after_a_flipped_token_is_no_bug(judge):
    assert f"step 3: sample {TIE}" in reason(judge(decoding))


@synthetic
@pytest.mark.parametrize("step", [2, 3])
def test_bug_before_or_beside_a_flipped_token_is_found(judge, step):
    assert blamed(judge(decoding, wrong_scale_from=step)) == ("scale", step)


@synthetic
def test_token_that_a_frozen_seed_changed_is_no_tie(judge):
    assert blamed(judge(decoding, frozen_seed=True)) == ("sample", 3)


@synthetic
def test_token_that_the_host_sampled_differently_is_a_tie_too(judge):
    assert "read scores in step 3 that differ through rounding" in reason(
        judge(decoding, on_host=True)
    )
    assert blamed(judge(decoding, on_host=True, wrong_scale_from=3)) == ("scale", 3)


@synthetic
@pytest.mark.parametrize("settings", [{"error": 0}, {"error": 2e-7}, {"token": 99}])
def test_upload_that_the_scores_do_not_explain_is_another_input(judge, settings):
    answer = judge(decoding, on_host=True, **settings)
    assert "step 4: they copy different data" in reason(answer)


def selecting(run, replay_indices):
    """The top three in the order of their indices, where the first and last score tie for third."""
    close = 2 + 2**-21
    inputs = run.either([close, 5, 9, 1, 2], [2, 5, 9, 1, close])
    indices = run.either([0, 1, 2], replay_indices)
    scores, top, at = run.tensor("float32", 5), run.tensor("float32", 3), run.tensor("int64", 3)
    with run.graph():
        run.kernel("project", {scores: inputs}, grid=run.either(1, 2))
        run.kernel("select", {top: [inputs[index] for index in indices], at: indices}, scores)
    run.download(top)


@synthetic
def test_tie_that_shifts_a_whole_selection_is_no_bug(judge):
    assert f"select {TIE}" in reason(judge(selecting, replay_indices=[1, 2, 4]))
    assert blamed(judge(selecting, replay_indices=[1, 2, 3])) == ("select", 1)


@pytest.mark.parametrize("level", ["values", "digest"])
def test_other_seed_is_told_from_a_generator_that_is_stuck(gpu, level):
    eager, other, stuck = (
        gpu.record(HARMLESS, "other_seed", *mode.split(), env={"PHASESHIM_LEVEL": level}).report
        for mode in ("eager", "replay", "replay bug")
    )
    assert "another seed or offset. The eager run passed 1" in reason(compare(eager, other))
    assert blamed(compare(eager, stuck)) == ("add_random", 1)


def line_of(text):
    (number,) = (n for n, line in enumerate(SAMPLER.read_text().splitlines(), 1) if text in line)
    return f"from sampler.py line {number} "


@pytest.mark.pytorch
def test_pytorch_runs_with_other_prompts_or_seeds_name_the_line(gpu):
    eager = gpu.record(SAMPLER, "eager", "multinomial", 1).report
    prompt, seed = (
        gpu.record(SAMPLER, "replay", "multinomial", 1, other).report
        for other in ("prompt", "seed")
    )
    assert "different data to the device, 48 bytes " + line_of("copy_(chosen)") in reason(
        compare(eager, prompt)
    )
    assert re.search("eager run passed 7, .* set 8$", reason(compare(eager, seed)))
    assert screen(eager, prompt).startswith("inconclusive: the runs part in step 1")


@pytest.mark.pytorch
@pytest.mark.standin
@pytest.mark.parametrize("sampler", ["top-k", "top-p"])
def test_pytorch_tokens_that_rounding_flips_are_no_bug(gpu, sampler):
    eager, replay = (gpu.record(SAMPLER, mode, sampler, 5) for mode in ("eager", "replay"))
    assert eager.stdout != replay.stdout
    assert TIE in reason(compare(eager.report, replay.report))
