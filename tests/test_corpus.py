"""The programs of corpus/ get the verdicts of corpus/expected.json."""

import functools
import json
import re

import pytest

from harness import BUILD, REPO, compare

CORPUS = REPO / "tests/corpus"
EXPECTED = json.loads((CORPUS / "expected.json").read_text())
LABELS = {"diverged": "Bug", "hazard": "Bug", "match": "Correct", "inconclusive": "Inconclusive"}
CLASSES = (
    *("stale-pointer", "freed-memory", "frozen-scalar", "frozen-shape", "not-captured"),
    *("stale-host-source", "missed-update", "dirty-padding", "missing-reset", "race"),
    *("pool-overlap", "frozen-rng", "destroyed-resource", "stale-swap"),
)
FLOAT32_ROUNDING = 1e-5


def uses_pytorch(name):
    return (CORPUS / f"{name}.py").exists()


def is_bug(name):
    return LABELS[EXPECTED[name]["verdict"]] == "Bug"


def is_race(name):
    return EXPECTED[name].get("causes") == ["race"]


def programs(keep):
    """Parametrises a test by name. A program's tests go to one worker, which keeps its runs."""

    def parameter(name):
        needs = [pytest.mark.pytorch] if uses_pytorch(name) else []
        # What a real driver does with a destroyed object is undefined.
        needs += [pytest.mark.standin] if "stops" in EXPECTED[name] else []
        return pytest.param(name, marks=[pytest.mark.xdist_group(f"corpus-{name}"), *needs])

    return pytest.mark.parametrize("name", [parameter(name) for name in EXPECTED if keep(name)])


def with_verdict(verdict):
    return programs(lambda name: EXPECTED[name]["verdict"] == verdict)


@pytest.fixture(scope="module")
def run(module_gpu):
    @functools.cache
    def run_once(name, mode, record=True):
        script, binary = CORPUS / f"{name}.py", BUILD / "tests/corpus/corpus"
        command = [script] if uses_pytorch(name) else [binary, name]
        stops = mode == "replay" and "stops" in EXPECTED[name]
        options = {"record": record, "env": EXPECTED[name].get("env"), "check": not stops}
        ended = module_gpu.run(*command, *mode.split(), **options)
        assert ended.status == int(stops), ended.stderr
        return ended

    return run_once


def modes(name):
    fixes = ["replay fixed"] if is_bug(name) else []
    return ["eager", "replay", *fixes]


def judge(run, name, mode="replay"):
    return compare(run(name, "eager").report, run(name, mode).report)


def assert_match(answer):
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["compared"] > 0


def prints_alike(run, name, mode):
    eager, replay = (
        [json.loads(line) for line in run(name, each).stdout.splitlines()]
        for each in ("eager", mode)
    )
    assert eager and replay
    rounding = EXPECTED[name].get("rounding", FLOAT32_ROUNDING)
    return len(eager) == len(replay) and all(
        actual == pytest.approx(wanted, rel=0, abs=rounding * max(map(abs, wanted)))
        for wanted, actual in zip(eager, replay, strict=True)
    )


def test_every_program_has_an_expected_verdict():
    sources = [path for kind in ("py", "cuh") for path in CORPUS.glob(f"*.{kind}")]
    stated = {
        path.stem: re.search(r"\w+", path.read_text())[0]
        for path in sources
        if path.stem != "common"
    }
    assert stated == {name: LABELS[expected["verdict"]] for name, expected in EXPECTED.items()}


@pytest.mark.parametrize("cause", CLASSES)
def test_every_class_has_a_program_in_pytorch_and_one_in_cuda_c(cause):
    cases = json.loads((REPO / "tests/cases/expected.json").read_text())
    languages = {
        "pytorch" if name in cases or uses_pytorch(name) else "c"
        for name, expected in (cases | EXPECTED).items()
        if expected.get("causes", [])[:1] == [cause]
    }
    assert languages == {"pytorch", "c"}


@programs(lambda name: True)
def test_printed_results_bear_out_the_label(run, name):
    expected = EXPECTED[name]
    alike = expected.get("prints_alike", expected["verdict"] == "match")
    assert is_race(name) or prints_alike(run, name, "replay") == alike
    if "replay fixed" in modes(name):
        assert prints_alike(run, name, "replay fixed")


def assert_is_found(name, answer):
    expected = EXPECTED[name]
    assert answer["verdict"] in ("diverged", expected["verdict"]), answer
    root = answer["findings"][0]
    assert root["replay"] in expected["replays"], root
    assert re.search(expected["op"], root["op"]), root
    assert root["cause"] in expected["causes"], root


@programs(is_bug)
def test_bug_is_found_once(run, name):
    answer = judge(run, name)
    assert_is_found(name, answer)
    assert len(answer["findings"]) == 1, answer


@programs(lambda name: name == "half_gain")
def test_a_16_bit_argument_is_shown_as_its_number(run, name):
    evidence = judge(run, name)["findings"][0]["evidence"]
    assert evidence.startswith("Argument 3 is 1.25 in the eager run and 1 in the graph")


@pytest.mark.standin
def test_a_hazard_is_the_cause_where_no_probe_leads_to_it(gpu):
    command, env = (BUILD / "tests/corpus/corpus", "shared_scratch"), {"PHASESHIM_LEVEL": "trace"}
    answer = compare(*(gpu.record(*command, mode, env=env).report for mode in ("eager", "replay")))
    assert answer["verdict"] == "diverged", answer
    assert [root["cause"] for root in answer["findings"]] == ["race"]


def test_a_stale_host_source_is_named_by_digests_too(gpu):
    command, env = (BUILD / "tests/corpus/corpus", "shared_staging"), {"PHASESHIM_LEVEL": "digest"}
    answer = compare(*(gpu.record(*command, mode, env=env).report for mode in ("eager", "replay")))
    assert [root["cause"] for root in answer["findings"]] == ["stale-host-source"]


@with_verdict("hazard")
def test_hazard_is_found_in_the_replay_alone(run, name):
    assert_is_found(name, compare(run(name, "replay").report))


def test_an_output_too_large_to_probe_is_named_as_the_likely_origin(gpu):
    command = BUILD / "tests/corpus/corpus", "short_grid"
    answer = compare(*(gpu.record(*command, mode).report for mode in ("eager", "replay")))
    root = answer["findings"][0]
    assert (root["op"], root["replay"]) == ("copy to host", 2)
    assert "hash_keys" in root["origin"]["op"]
    assert root["cause"] == "frozen-shape"
    assert "PHASESHIM_WATCH" in answer["second_run"]["replay"]


@programs(lambda name: name in ("allocating_graph", "device_loop"))
def test_nodes_of_a_graph_without_probes_count_as_unchecked(run, name):
    answer = judge(run, name, "replay fixed")
    assert answer["coverage"]["unchecked"] >= 20
    assert "without probes between its nodes" in answer["notes"][0]


@programs(is_bug)
def test_fix_matches(run, name):
    assert_match(judge(run, name, "replay fixed"))


@with_verdict("match")
def test_correct_program_matches(run, name):
    assert_match(judge(run, name))


@with_verdict("inconclusive")
def test_unlike_runs_are_inconclusive(run, name):
    answer = judge(run, name)
    assert answer["verdict"] == "inconclusive", answer


@programs(lambda name: name == "mapped_last_element")
def test_a_doubt_about_the_last_digest_is_given_as_that(run, name):
    answer = judge(run, name)
    assert "only in a digest at the edge of what it wrote" in answer["reason"]
    assert "PHASESHIM_LEVEL=values" in answer["second_run"]["replay"]


@programs(lambda name: True)
def test_correct_replay_alone_has_no_finding(run, name):
    assert compare(run(name, modes(name)[-1]).report)["findings"] == []


@programs(lambda name: "alone" in EXPECTED[name])
def test_bug_is_found_in_the_replay_alone(run, name):
    expected = EXPECTED[name]
    (root,) = compare(run(name, "replay").report)["findings"]
    assert root["cause"] in expected["causes"], root
    assert re.search(expected["op"], root["op"]), root
    assert compare(run(name, "replay fixed").report)["verdict"] == expected["alone"]


# The order of their atomic sums, and so the last bit, changes from run to run without the shim too.
UNSTEADY = ("append_order", "parallel_experts")


@programs(lambda name: not uses_pytorch(name) and name not in UNSTEADY)
def test_shim_leaves_the_output_alone(run, name):
    for mode in modes(name):
        if not (mode == "replay" and is_race(name)):
            assert run(name, mode).stdout == run(name, mode, record=False).stdout, mode


@pytest.mark.standin
@pytest.mark.exhaustive
@programs(lambda name: uses_pytorch(name) and name not in UNSTEADY)
def test_shim_leaves_pytorchs_output_alone(run, name):
    test_shim_leaves_the_output_alone(run, name)
