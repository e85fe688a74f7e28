"""Asserts that PHASESHIM_RULES injects, from the file to the verdict."""

import json
import time

import pytest

from harness import REPO, Recording, compare, phasediff, program
from harness.resaving import FORMS, resave

SCRIPT = program("phase_script")
SCALE, ADD = "scale(float*, float const*, float, unsigned int)", "add("


def transition(on, expect, next_phase):
    return {
        "on": on if isinstance(on, dict) else {"kernel": on},
        "expect": expect,
        "next": next_phase,
    }


def machine(*transitions, **keys):
    pair = [transition("scale*", "idle", "scaled"), transition("add*", "scaled", "idle")]
    return {"name": "kv", "initial": "idle", "transitions": list(transitions or pair), **keys}


def environment(gpu, machines, settings):
    rules = gpu.folder / "rules.json"
    rules.write_text(json.dumps({"schema": 1, "machines": machines or [machine()]}, indent=1))
    return {f"PHASESHIM_{name}": value for name, value in {"RULES": rules, **settings}.items()}


def record(gpu, script, *machines, check=True, **settings):
    env = environment(gpu, machines, settings)
    return gpu.record(SCRIPT, *script.split(), env=env, check=check)


def violations(run):
    return Recording(run.report).of_type("violation")


def summary(run):
    return [
        (v["by"]["op"].partition("(")[0], v["by"]["replay"], v["expected"], v["actual"])
        for v in violations(run)
    ]


LEVELS = [{}, {"LEVEL": "digest"}, {"LEVEL": "trace"}, {"EVERY": 3}, {"KERNELS": "increment*"}]
every_level = pytest.mark.parametrize("settings", LEVELS, ids=str)


@every_level
def test_the_right_order_passes(gpu, settings):
    script = "sia p [sia] g1 p g1 p sa p g1 p"
    run = record(gpu, script, **settings)
    assert (run.stdout, run.stderr) == (gpu.run(SCRIPT, *script.split()).stdout, "")
    assert Recording(run.report).is_whole
    assert compare(run.report)["verdict"] == "match"


@every_level
def test_a_direct_launch_out_of_order_is_recorded_and_the_program_goes_on(gpu, settings):
    script = "sa p s p sa p sa p"
    run = record(gpu, script, **settings)
    assert run.stdout == gpu.run(SCRIPT, *script.split()).stdout
    assert violations(run) == [
        {
            "t": "violation",
            "machine": 1,
            "name": "kv",
            "by": {"op": SCALE, "step": 3, "replay": 0},
            "expected": ["idle"],
            "next": "scaled",
            "actual": "scaled",
            "set_by": {"op": SCALE, "step": 2, "replay": 0},
        }
    ]


@every_level
@pytest.mark.parametrize("graph", ["[sa]", "(sa)", "{sa}"], ids=["plain", "child", "allocating"])
def test_asserts_run_in_every_replay(gpu, graph, settings):
    run = record(gpu, f"{graph} g1 p g1 p s g1 p g1 p s g1 p", **settings)
    assert summary(run) == [("scale", 3, ["idle"], "scaled"), ("scale", 5, ["idle"], "scaled")]
    assert violations(run)[0]["by"] == {"op": SCALE, "step": 3, "replay": 3, "in_graph": True}


def test_nothing_is_checked_at_the_off_level(gpu):
    run = record(gpu, "ss p", machine(on_violation="trap"), LEVEL="off")
    assert (run.stderr, run.report.exists()) == ("", False)


def test_the_finding_names_machine_replay_kernel_phases_and_setter(gpu):
    run = record(gpu, "[s] [a] g1 g2 p g1 p g1 g2 p")
    answer = compare(run.report)
    (finding,) = answer["findings"]
    assert (answer["verdict"], finding["cause"]) == ("hazard", "phase-violation")
    assert (finding["machine"], finding["replay"], finding["op"]) == ("kv", 4, SCALE)
    assert (finding["expected"], finding["actual"]) == (["idle"], "scaled")
    assert (finding["origin"]["op"], finding["origin"]["replay"]) == (SCALE, 3)
    (line,) = run.stderr.splitlines()
    assert 'FAIL: phase machine "kv" in replay 4' in line
    assert "expected=idle next=scaled actual=scaled" in line


def test_a_disabled_node_fires_nothing(gpu):
    assert summary(record(gpu, "[sa] g1 p d1 g1 p")) == [("add", 2, ["scaled"], "idle")]


def test_arming_at_the_first_replay_forgives_the_warm_up(gpu):
    script = "ss p [sa] g1 p a p"
    assert summary(record(gpu, script, machine(arm="first-replay"))) == [
        ("add", 1, ["scaled"], "idle")
    ]
    assert len(summary(record(gpu, script, machine(arm="start")))) == 3


def test_expect_takes_a_list(gpu):
    rules = machine(
        transition("scale*", ["idle", "counted"], "scaled"),
        transition("add*", "scaled", "idle"),
        transition("increment*", "idle", "counted"),
    )
    assert summary(record(gpu, "sa isa s s p", rules)) == [
        ("scale", 0, ["idle", "counted"], "scaled")
    ]


def test_of_two_transitions_on_one_kernel_the_one_that_fits_is_taken(gpu):
    rules = machine(
        transition("scale*", "idle", "once"),
        transition("scale*", "once", "twice"),
        transition("add*", "twice", "idle"),
    )
    assert summary(record(gpu, "ssa [ssa] g1 g1 sss p", rules)) == [
        ("scale", 2, ["idle", "once"], "twice")
    ]


def test_machines_share_nothing(gpu):
    other = machine(transition("scale*|increment*", ["idle", "busy"], "busy"), name="other")
    run = record(gpu, "[sia] g1 s g1 p", other, machine())
    assert [(v["machine"], v["name"]) for v in violations(run)] == [(2, "kv")]


@pytest.mark.parametrize(
    ("which", "replays"), [(True, [2, 4]), ("*", [2, 4]), (2, [4]), ("add*", [4])], ids=str
)
def test_a_transition_fires_on_a_graph_launch(gpu, which, replays):
    rules = machine(
        transition("increment*", ["idle", "filled"], "filled"),
        transition({"graph": which}, "filled", "idle"),
    )
    run = record(gpu, "[s] [a] i g1 g1 i g2 g2 p", rules, LEVEL="trace")
    assert summary(run) == [("graph launch", n, ["filled"], "idle") for n in replays]


RANGE_RULES = machine(
    transition({"range": "F"}, "idle", "forward"),
    transition("scale*", "forward", "scaled"),
    transition({"range": "B"}, "scaled", "idle"),
)


@every_level
def test_a_transition_fires_once_on_the_first_operation_of_a_range(gpu, settings):
    run = record(gpu, "<Fsi> <F> <Bia> p <Bai> p", RANGE_RULES, **settings)
    assert summary(run) == [("add", 0, ["scaled"], "idle")]


@every_level
def test_a_range_inside_a_capture_fires_in_every_replay(gpu, settings):
    run = record(gpu, "[<Fsi><Bia>] g1 p g1 p <Fs> g1 p", RANGE_RULES, **settings)
    assert summary(run) == [("scale", 3, ["idle"], "scaled")]


def test_a_range_around_a_capture_and_a_launch_fires_at_the_launch_alone(gpu):
    run = record(gpu, "<F [s] g1 > <Ba> <F g1 > <Ba> g1 p", RANGE_RULES)
    assert summary(run) == [("scale", 3, ["forward"], "idle")]


def test_a_launch_that_the_driver_refuses_moves_no_phase(gpu):
    assert not violations(record(gpu, "xsa xxsa p"))


def test_a_kernel_in_a_conditional_node_mutes_its_machine_and_cannot_pass(gpu):
    run = record(gpu, "[a] s g1 ?s g2 g1 p")
    answer = compare(run.report)
    assert (answer["verdict"], violations(run)) == ("inconclusive", [])
    assert "conditional node" in answer["reason"]


def test_an_assert_is_not_made_ahead_of_a_wait_that_could_order_it(gpu):
    run = record(gpu, "{ha} g1 p", machine(on_violation="trap"))
    assert "after a wait" in compare(run.report)["reason"]


@pytest.mark.parametrize("settings", [{}, {"LEVEL": "trace"}], ids=str)
@pytest.mark.parametrize("script", ["sa p s sa p sa p", "[sa] g1 p s g1 p g1 p"])
def test_a_trap_stops_the_program_and_the_evidence_survives(gpu, script, settings):
    run = record(gpu, script, machine(on_violation="trap"), check=False, **settings)
    assert (run.status, run.stdout.splitlines()[1:]) == (3, [b"error 710"])
    assert run.stderr.count("FAIL") == 1
    assert "runs on" not in run.stderr
    assert [v["trapped"] for v in violations(run)] == [True]
    assert compare(run.report)["findings"][0]["cause"] == "phase-violation"


def test_a_violation_reaches_the_report_while_the_program_is_idle(gpu):
    process = gpu.start(
        SCRIPT, "ss", "w", record=True, env=environment(gpu, (), {"LEVEL": "trace"})
    )
    process.read_line()
    while '"state":"idle"' not in process.report.read_text():
        time.sleep(0.01)
    assert len(violations(process.kill())) == 1


def test_a_violation_is_kept_though_the_program_never_waits_for_it(gpu):
    assert len(violations(record(gpu, "[ss] g1", LEVEL="trace"))) == 1


@pytest.mark.volume
def test_a_million_violations_are_counted_and_the_first_hundred_kept(gpu):
    # Sixteen machines fail at each kernel, which takes a sixteenth of the launches.
    rules = [machine(transition("increment*", "idle", "stuck"), name=f"m{n}") for n in range(16)]
    run = record(gpu, f"[{'i' * 250}] g1*250 i p", *rules, LEVEL="trace")
    assert len(run.stderr.splitlines()) == 16
    assert compare(run.report)["violations"] == 1_000_000
    kept = [v["by"]["replay"] for v in violations(run) if v["name"] == "m7"]
    assert kept == [1] * 100


@pytest.mark.standin
@pytest.mark.parametrize("script", ["sia p sia p", "[sia] g1 p g1 p"])
def test_asserts_cost_nothing_where_a_probe_stands(gpu, script):
    with_rules, without = record(gpu, script).counters, gpu.record(SCRIPT, *script.split()).counters
    for counter in ("launches", "nodes_run", "synchronisations"):
        assert with_rules[counter] == without[counter]


@pytest.mark.standin
def test_without_probes_only_matching_kernels_get_a_node(gpu):
    counters = record(gpu, "[siiiia] g1 p", LEVEL="trace").counters
    assert counters["nodes_run"] == 6 + 2


def test_a_rule_that_never_matched_is_reported_with_the_nearest_kernels(gpu):
    rules = machine(transition("scale*", "idle", "idle"), transition("*incremnt*", "idle", "idle"))
    run = record(gpu, "sia p", rules)
    (unmatched,) = compare(run.report)["unmatched_rules"]
    assert unmatched["pattern"] == "*incremnt*"
    assert unmatched["nearest"][0].startswith("increment")
    assert "*incremnt*" in phasediff(run.report).stdout


def test_a_machine_that_never_fired_cannot_pass(gpu):
    run = record(gpu, "sa p", machine(transition("*store_kv*", "idle", "idle")))
    assert compare(run.report)["verdict"] == "inconclusive"


GOOD_TEXT = """{"schema": 1, // the "format"
 /* two
    lines */ "machines": [{"name": "a // b", "initial": "idle", # more
  "transitions": [
    {"on": {"kernel": "scale*"}, "expect": "idle", "next": "scaled"}]}]}
"""


def record_with_text(gpu, content, script="ss p"):
    (gpu.folder / "régles 1.json").write_bytes(content)
    return gpu.record(SCRIPT, *script.split(), env={"PHASESHIM_RULES": "régles 1.json"})


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_bom_line_ends_and_comments_are_accepted(gpu, encoding, line_end):
    run = record_with_text(gpu, GOOD_TEXT.replace("\n", line_end).encode(encoding))
    (described,) = Recording(run.report).of_type("machine")
    assert described["transitions"] == [{"on": "kernel", "pattern": "scale*", "line": 5}]
    assert [v["name"] for v in violations(run)] == ["a // b"]


@pytest.mark.parametrize("form", FORMS)
def test_resaved_rules_give_the_same_result(gpu, form):
    rules = environment(gpu, [machine(name="größe")], {})["PHASESHIM_RULES"]
    run = gpu.record(SCRIPT, "saa", "p", env={"PHASESHIM_RULES": resave(rules, form)})
    assert summary(run) == [("add", 0, ["scaled"], "idle")]
    assert [v["name"] for v in violations(run)] == ["größe"]


def test_rules_in_utf_16_are_refused_by_name(gpu):
    run = record_with_text(gpu, GOOD_TEXT.encode("utf-16"))
    assert "régles 1.json: it is UTF-16; convert it to UTF-8" in run.stderr
    assert compare(run.report)["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"idle", "next"', '"idle" "next"', "line 5: syntax error"),
        ('"expect"', '"expects"', 'line 5: unknown key "expects"'),
        ('"expect": "idle"', '"expect": "idel"', 'line 5: unknown phase "idel"'),
        (
            GOOD_TEXT[GOOD_TEXT.index('{"on"') : -5],
            "",
            'line 4: machine "a // b" has no transitions',
        ),
    ],
    ids=["syntax", "key", "phase", "no-transitions"],
)
def test_a_bad_file_is_refused_the_program_runs_on_and_the_report_cannot_pass(
    gpu, old, new, complaint
):
    run = record_with_text(gpu, GOOD_TEXT.replace(old, new).encode(), "sa p")
    clean = gpu.record(SCRIPT, "sa", "p")
    (line,) = run.stderr.splitlines()
    assert f"régles 1.json, {complaint}" in line
    assert run.stdout == clean.stdout
    for answer in (compare(run.report), compare(clean.report, run.report)):
        assert answer["verdict"] == "inconclusive"
        assert "rules were not applied" in answer["reason"]


def test_a_missing_file_is_refused(gpu):
    run = gpu.record(SCRIPT, "s", "p", env={"PHASESHIM_RULES": "absent.json"})
    assert "absent.json: cannot read it: No such file" in run.stderr
    assert compare(run.report)["verdict"] == "inconclusive"


@pytest.mark.pytorch
def test_the_example_rules_catch_a_missing_reset_with_no_eager_run(gpu):
    env = {"PHASESHIM_RULES": REPO / "examples/accumulator.rules.json"}
    case = REPO / "tests/cases/accumulator.py"
    answer = compare(gpu.record(case, "replay", env=env).report)
    assert answer["verdict"] == "hazard"
    assert [(f["cause"], f["replay"]) for f in answer["findings"]] == [
        ("phase-violation", replay) for replay in (2, 3, 4)
    ]
    assert compare(gpu.record(case, "replay", "fixed", env=env).report)["verdict"] == "match"
