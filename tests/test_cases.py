"""The programs of cases/ get the verdicts of cases/expected.json, and do not notice the shim."""

import functools
import json
import re

import pytest

from harness import REPO, assert_no_added_synchronisation, compare, validate_report

CASES = REPO / "tests/cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
MODES = ("eager", "replay")
BUGS = [name for name, expected in EXPECTED.items() if expected["verdict"] != "match"]
CORRECT = [name for name in EXPECTED if name not in BUGS]


def variants(names, *arguments):
    """One parameter for each case. Its tests go to one worker, which keeps its runs."""
    labels = {name: "-".join((name, *arguments)) for name in names}
    return [
        pytest.param(name, arguments, id=label, marks=pytest.mark.xdist_group(label))
        for name, label in labels.items()
    ]


BROKEN = variants(BUGS)
WORKING = variants(CORRECT) + variants(BUGS, "fixed")

every_variant = pytest.mark.parametrize(("name", "arguments"), BROKEN + WORKING)
both_modes = pytest.mark.parametrize("mode", MODES)


@pytest.fixture(scope="module")
def run(module_gpu):
    @functools.cache
    def run_once(name, mode, arguments, *, record):
        return module_gpu.run(CASES / f"{name}.py", mode, *arguments, record=record)

    return run_once


def judge(run, name, arguments):
    eager, replay = (run(name, mode, arguments, record=True) for mode in MODES)
    return compare(eager.report, replay.report)


def test_every_case_has_an_expected_verdict():
    programs = {path.stem: path.read_text() for path in CASES.glob("*.py") if path.stem != "common"}
    assert set(programs) == set(EXPECTED)
    assert {name for name, text in programs.items() if text.startswith('"""Bug')} == set(BUGS)


def assert_is_found(name, answer):
    expected = EXPECTED[name]
    assert answer["verdict"] == expected["verdict"], answer
    root = answer["findings"][0]
    assert root["replay"] in expected["replays"], root
    assert re.search(expected["op"], root["op"]), root
    assert root["cause"] in expected["causes"], root
    assert root["evidence"] and root["advice"]
    assert {finding["cause"] for finding in answer["findings"]} == {root["cause"]}


@pytest.mark.pytorch
@pytest.mark.parametrize(("name", "arguments"), BROKEN)
def test_bug_is_found(run, name, arguments):
    assert_is_found(name, judge(run, name, arguments))


@pytest.mark.pytorch
@pytest.mark.xdist_group("growing_context")
def test_frozen_shape_says_where_its_graph_was_captured_and_launched(run):
    root = judge(run, "growing_context", ())["findings"][0]
    lines = (CASES / "growing_context.py").read_text().splitlines()
    captured, launched = (root["graph"][key]["source"]["line"] for key in ("captured", "launched"))
    assert "torch.sigmoid" in lines[captured - 1]
    assert "graph.replay()" in lines[launched - 1]
    assert f"growing_context.py:{launched}" in root["evidence"]


@pytest.mark.pytorch
@every_variant
@pytest.mark.parametrize("variable", ["PHASESHIM_SIGNATURES", "PHASESHIM_ADAPTER"])
def test_verdict_stands_with_this_off(gpu, name, arguments, variable):
    reports = (
        gpu.record(CASES / f"{name}.py", mode, *arguments, env={variable: "off"}).report
        for mode in ("eager", "replay")
    )
    answer = compare(*reports)
    assert answer["adapter"] == (variable != "PHASESHIM_ADAPTER")
    if name in BUGS and not arguments:
        assert_is_found(name, answer)
    else:
        assert answer["verdict"] == "match", answer


@pytest.mark.pytorch
@pytest.mark.parametrize(("name", "arguments"), WORKING)
def test_correct_program_matches(run, name, arguments):
    answer = judge(run, name, arguments)
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["compared"] > 0


@pytest.mark.pytorch
@pytest.mark.parametrize(("name", "arguments"), WORKING)
def test_correct_replay_alone_has_no_finding(run, name, arguments):
    assert compare(run(name, "replay", arguments, record=True).report)["findings"] == []


@pytest.mark.pytorch
@every_variant
@both_modes
def test_report_follows_the_schema(run, name, arguments, mode):
    validate_report(run(name, mode, arguments, record=True).report)


@pytest.mark.pytorch
@every_variant
@both_modes
def test_shim_leaves_the_output_alone(run, name, arguments, mode):
    plain = run(name, mode, arguments, record=False)
    assert plain.stdout
    assert run(name, mode, arguments, record=True).stdout == plain.stdout


@pytest.mark.pytorch
@pytest.mark.standin
@every_variant
@both_modes
def test_shim_adds_no_synchronisation(run, name, arguments, mode):
    plain, recorded = (run(name, mode, arguments, record=record) for record in (False, True))
    assert_no_added_synchronisation(plain, recorded)
