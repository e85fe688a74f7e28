"""scripts/score: a small sample meets the targets, and the scoring itself can be trusted."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from harness import REPO
from score.grading import mark
from score.plan import CAUSES, draw_fault, workload_of
from score.summary import missed_targets

SAMPLE = "--seed", "1", "--count", "10", "--subset", "1", "--no-programs"
MODEL = (REPO / "tests/score/model.py").read_text().splitlines()


def score(*arguments):
    path = os.pathsep.join(filter(None, [str(REPO / "tests"), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, "-m", "score", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )


def uses_sample(test):
    for marker in (pytest.mark.pytorch, pytest.mark.standin, pytest.mark.xdist_group("score")):
        test = marker(test)
    return test


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("score")
    result = score(*SAMPLE, "--json", "--keep", folder)
    assert result.stdout, result.stderr
    return folder, result


def truths(folder):
    trials = json.loads((folder / "trials.json").read_text())["trials"]
    return {trial["name"]: trial["truth"] for trial in trials if trial["truth"]}


@uses_sample
def test_sample_meets_the_targets(sample):
    _, result = sample
    answer = json.loads(result.stdout)
    assert (answer["misses"], result.returncode) == ([], 0)
    counts = {
        name: (each["located"], each["correct_runs"]) for name, each in answer["groups"].items()
    }
    assert counts == {"values": (10, 8), "digest": (1, 1), "large-cache": (1, 1)}


@uses_sample
def test_truth_about_an_input_or_scalar_is_a_line_that_reads_it(sample):
    named = [
        each for each in truths(sample[0]).values() if isinstance(each["fault"]["target"], str)
    ]
    assert len(named) == 8
    for truth in named:
        (suspect,), fault = truth["suspects"], truth["fault"]
        name, _, layer = fault["target"].partition(".")
        assert name in MODEL[suspect["line"] - 1], truth
        assert not layer or suspect["range"][0].endswith(layer), truth
        assert fault["first"] <= suspect["replay"] <= fault["last"], truth


@uses_sample
def test_command_of_a_miss_draws_the_same_fault(sample, tmp_path):
    result = score("--seed", "1", "--only", "values-9", "--keep", tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    assert truths(tmp_path) == {"values-9": truths(sample[0])["values-9"]}


@uses_sample
def test_a_miss_and_a_false_alarm_are_reported(sample, tmp_path):
    folder = shutil.copytree(sample[0], tmp_path / "swapped")
    for suffix in (".json", ".json.values"):
        shutil.copy(sample[0] / f"values-1{suffix}", folder / f"values-clean-1{suffix}")
        shutil.copy(sample[0] / f"values-clean-1{suffix}", folder / f"values-1{suffix}")
    result = score("--rejudge", folder)
    assert result.returncode == 1
    assert "values-1: not detected (freeze-scalar" in result.stdout
    assert "values-clean-1: false alarm" in result.stdout
    assert "command scripts/score --seed 1 --only values-1\n" in result.stdout
    assert "targets missed: no false alarm in values, 100% detected in values" in result.stdout


def test_forty_faults_pair_every_kind_with_every_workload():
    pairs = {(draw_fault(7, number, 0, 90).kind, workload_of(number)) for number in range(1, 41)}
    assert len(pairs) == 40 == 8 * len(CAUSES)


FINDING = {
    "source": {"file": "/x/model.py", "line": 30},
    "range": "mlp.1/norm",
    "replay": 2,
    "cause": "race",
    "also_possible": ["frozen-scalar"],
}


def marks(findings, replay=2, reads="5 6 7", verdict="diverged"):
    suspect = {"line": 30, "range": ["mlp.1", "norm"], "replay": replay}
    truth = {"causes": ["race"], "right_reads": [5, 6, 7], "suspects": [suspect]}
    given = mark({"verdict": verdict, "findings": findings}, truth, reads)
    return [name for name in given if given[name]]


@pytest.mark.parametrize(
    "change",
    [
        {"replay": 1},
        {"replay": 3},
        {"range": "mlp.0/norm"},
        {"range": None},
        {"source": None},
        {"source": {"file": "/x/model.py", "line": 31}},
        {"source": {"file": "/x/serving.py", "line": 30}},
    ],
)
def test_only_the_exact_place_in_the_first_finding_is_located(change):
    assert marks([FINDING]) == ["detected", "located", "labelled"]
    assert marks([FINDING | change, FINDING]) == ["detected", "labelled"]


def test_a_race_must_be_named_no_later_than_the_host_saw_it():
    assert "located" in marks([FINDING], replay=None, reads="5 0 0")
    assert "located" not in marks([FINDING], replay=None, reads="0 0 0")


def test_a_second_guess_is_no_label_and_inconclusive_is_no_detection():
    guess = FINDING | {"cause": "unknown", "also_possible": ["race"]}
    assert marks([guess]) == ["detected", "located"]
    assert marks([FINDING], verdict="inconclusive") == []


def test_targets_are_met_at_their_bounds_and_missed_below():
    counts = {"faults": 200, "detected": 200, "located": 190, "labelled": 180, "false_alarms": 0}
    assert missed_targets({"values": counts}) == []
    for name, target in (("detected", 100), ("located", 95), ("labelled", 90)):
        fewer = counts | {name: counts[name] - 1}
        assert missed_targets({"values": fewer}) == [f"{target}% {name} in values"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--count", "-3"], "expected a whole number, not '-3'"),
        (["--rejudge", "/nonexistent"], "/nonexistent is not a folder that --keep has filled"),
        pytest.param(["--only", "nope"], "no trial is named 'nope'", marks=pytest.mark.pytorch),
        pytest.param(["--count=0", "--no-programs"], "nothing to score", marks=pytest.mark.pytorch),
    ],
)
def test_bad_options_are_refused(arguments, message):
    result = score(*arguments)
    assert result.returncode == 2
    assert message in result.stderr
