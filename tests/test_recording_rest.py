"""Memory that nothing changes drops out of most steps, comes back when it is written, and is never
called equal meanwhile."""

import pytest

from harness import Recording, compare, program, record_unharmed
from harness.inspecting import listed, refusal, variables_in

RECHECK, STEPS = 8, 40
# A small ring that is waited for keeps the writer, which decides what rests, within a few steps.
QUICK = {"PHASESHIM_RECHECK": RECHECK, "PHASESHIM_RING": "768K", "PHASESHIM_WHEN_FULL": "wait"}
SETTLED, WEIGHTS = 16, 2

both_modes = pytest.mark.parametrize("mode", ["eager", "replay"])


def record(gpu, *words, steps=STEPS, **settings):
    return gpu.record(program("long_run"), f"steps={steps}", *words, env=QUICK | settings).report


def resting_steps(recording):
    adds = [op for op in recording.operations if op["name"] == "add"]
    assert all(op["out"] for op in adds)
    return {op["step"] for op in adds if op["in"][WEIGHTS] is None}


@both_modes
@pytest.mark.parametrize("signatures", ["auto", "off"])
def test_weights_rest_but_for_one_step_in_each_period(gpu, mode, signatures):
    env = QUICK | {"PHASESHIM_SIGNATURES": signatures}
    _, recording = record_unharmed(gpu, program("long_run"), mode, f"steps={STEPS}", env=env)
    resting = resting_steps(recording)
    assert recording.is_whole
    assert min(resting) > RECHECK
    assert set(range(SETTLED, STEPS + 1)) - resting == {17, 25, 33}


@both_modes
@pytest.mark.parametrize("way", ["upload", "kernel", "graph"])
def test_a_write_wakes_them_at_once(gpu, mode, way):
    resting = resting_steps(Recording(record(gpu, mode, way, "at=20")))
    assert {19, STEPS} <= resting
    assert not resting & set(range(20, 20 + RECHECK))


@both_modes
def test_a_recheck_finds_a_write_that_no_hook_saw(gpu, mode):
    recording = Recording(record(gpu, mode, "stray", "at=20", steps=26))
    assert {24, 25} & resting_steps(recording) == {24}
    first, *_, last = (
        recording.before(op, WEIGHTS)
        for op in recording.operations
        if op["name"] == "add" and op["step"] in (17, 25)
    )
    assert first.hash != last.hash


@both_modes
@pytest.mark.parametrize("signatures", ["auto", "off"])
def test_an_output_that_stays_the_same_never_rests(gpu, mode, signatures):
    recording = Recording(record(gpu, mode, "derived", PHASESHIM_SIGNATURES=signatures))
    assert not resting_steps(recording)
    assert all(op["in"][0] for op in recording.operations if op["name"] == "scale")


@pytest.mark.parametrize("setting", ["RECHECK=1", "WATCH=2", "KERNELS=*add*"])
def test_nothing_rests_where_the_user_looks_closely(gpu, setting):
    name, value = setting.split("=")
    assert not resting_steps(Recording(record(gpu, "replay", **{f"PHASESHIM_{name}": value})))


def test_weights_that_miss_every_recheck_are_still_looked_at(gpu):
    resting = resting_steps(Recording(record(gpu, "seldom=2", steps=400)))
    assert resting
    assert set(range(min(resting), 400, 2)) - resting


@pytest.mark.parametrize("way", ["none", "upload", "kernel", "graph", "stray"])
def test_a_good_pair_matches_and_its_coverage_shows_what_rested(gpu, way):
    reports = [record(gpu, mode, way, "at=20") for mode in ("eager", "replay")]
    answer = compare(*reports)
    resting = set.union(*(resting_steps(Recording(report)) for report in reports))
    assert answer["verdict"] == "match"
    assert answer["coverage"]["partly"] >= len(resting) > 0


def test_a_stale_pointer_to_resting_weights_keeps_its_cause(gpu):
    reports = [record(gpu, mode, "rebind", "at=38") for mode in ("eager", "replay")]
    assert 38 in resting_steps(Recording(reports[1]))
    root = compare(*reports)["findings"][0]
    assert (root["cause"], root["short_op"], root["replay"]) == ("stale-pointer", "add", 38)


def test_an_unseen_write_to_resting_weights_is_found_and_a_second_run_sees_it(gpu):
    def both(eager_env, replay_env):
        eager = record(gpu, "eager", "stray", "at=99", **eager_env)
        return compare(eager, record(gpu, "replay", "stray", "at=38", **replay_env))

    first = both({}, {})
    root = first["findings"][0]
    assert (first["verdict"], root["short_op"], root["replay"]) == ("diverged", "add", 38)
    assert root["inputs"] == "unchecked"
    assert "had long been unchanged" in first["not_seen"]

    asked = [variables_in(first["second_run"][run]) for run in ("eager", "replay")]
    second = both(*(env | {"PHASESHIM_RECHECK": None} for env in asked))
    assert second["findings"][0]["inputs"] == "differ"


def test_what_was_last_seen_is_never_given_out_as_seen(gpu):
    report = record(gpu, "eager")
    resting = listed(report, "--kernel", "add*")[-1]["id"]
    assert "had long been unchanged" in refusal(
        "dump", report, resting, gpu.folder / "weights.npy", "--input", 1
    )
