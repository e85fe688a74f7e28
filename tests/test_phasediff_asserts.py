"""Violations become findings, and rules that checked nothing never pass for a match."""

import pytest

from harness import compare, screen, validate_report
from harness.synthetic import record_alone, record_pair, two_layers, values_of

pytestmark = pytest.mark.checkout

STORE = "void kv::store<float>(float*)"


def machine(*patterns, armed=True, matched=None, on="kernel"):
    transitions = [
        {"on": on, "pattern": pattern, "line": line} for line, pattern in enumerate(patterns, 2)
    ]
    fired = range(len(patterns)) if matched is None else matched
    return [
        {"t": "machine", "id": 1, "name": "kv", "source": "rules", "transitions": transitions},
        *([{"t": "armed", "machine": 1}] if armed else []),
        *({"t": "matched", "machine": 1, "transition": index} for index in fired),
    ]


def update(replay, op=STORE):
    return {"op": op, "step": replay, "replay": replay, "in_graph": True}


def violation(replay, op=STORE, **fields):
    phases = {"expected": ["idle", "read"], "next": "stored", "actual": "stored"}
    updates = {"by": update(replay, op), "set_by": update(replay - 1)}
    record = {"t": "violation", "machine": 1, "name": "kv", **phases, **updates, **fields}
    return {key: value for key, value in record.items() if value is not None}


def with_records(replay, eager=(), bug=False, state="done"):
    def program(run):
        run.records += run.either(eager, replay)
        two_layers(run, bug=bug)
        run.state = state

    return program


def one_or_two(count, folder, program):
    return [record_alone(folder, program)] if count == 1 else record_pair(folder, program)


both_forms = pytest.mark.parametrize("count", [1, 2], ids=["alone", "pair"])


@both_forms
def test_violation_is_a_hazard(tmp_path, count):
    reports = one_or_two(count, tmp_path, with_records([violation(2), *machine("*scale*")]))
    validate_report(reports[-1])
    answer = compare(*reports)
    assert (answer["verdict"], answer["violations"]) == ("hazard", 1)
    (finding,) = answer["findings"]
    expected = {**update(2), "cause": "phase-violation", "machine": "kv", "also_possible": []}
    expected |= {"expected": ["idle", "read"], "next": "stored", "actual": "stored"}
    assert {name: finding[name] for name in expected} == expected
    assert finding["origin"].items() >= update(1).items()
    assert screen(*reports).splitlines()[:4] == [
        f"hazard: {finding['short_op']} ran in the wrong phase in replay 2 (step 2)",
        "  machine     kv",
        "  phase       expected idle or read, found stored, next stored",
        f"  set by      {finding['short_op']} in replay 1 (step 1)",
    ]


def test_checker_keeps_its_tag_its_numbers_and_an_empty_caller(tmp_path):
    fields = {"by": {"op": "", "tag": 1}, "set_by": None, "trapped": True}
    record = violation(1, expected=[3], next=-1, actual="LOADED", **fields)
    report = record_alone(tmp_path, with_records([record]))
    (finding,) = compare(report)["findings"]
    assert (finding["op"], finding["tag"], finding["origin"]) == ("", 1, None)
    assert (finding["expected"], finding["next"], finding["actual"]) == ([3], -1, "LOADED")
    text = screen(report)
    assert text.startswith('hazard: "" (tag 1) ran in the wrong phase\n')
    assert "it is the initial phase" in text
    assert "stopped the program" in text


@both_forms
@pytest.mark.parametrize("loss", ["lost", "busy", "gap", "values"])
def test_violation_stands_despite_a_gap(tmp_path, count, loss):
    records = [violation(2), *([{"t": "gap", "reason": "why"}] if loss == "gap" else [])]
    state = loss if loss in ("lost", "busy") else "done"
    reports = one_or_two(count, tmp_path, with_records(records, state=state))
    if loss == "values":
        values_of(reports[-1]).unlink()
    answer = compare(*reports)
    assert answer["verdict"] == "hazard"
    said = "the values are missing" if loss == "values" else "there may be more"
    assert any(said in note for note in answer["notes"])


def test_divergence_comes_before_hazards(tmp_path):
    reports = record_pair(tmp_path, with_records([violation(1, set_by=None)], bug=True))
    answer = compare(*reports)
    assert answer["verdict"] == "diverged"
    assert [finding["cause"] for finding in answer["findings"]] == ["unknown", "phase-violation"]
    assert "1 phase violation" in screen(*reports)


def test_violation_of_the_eager_run_counts(tmp_path):
    record = violation(1, by={"op": "store", "step": 2}, set_by=None)
    reports = record_pair(tmp_path, with_records([], eager=[record]))
    assert [finding["run"] for finding in compare(*reports)["findings"]] == ["eager"]
    assert screen(*reports).startswith(
        "hazard: store ran in the wrong phase in step 2 of the eager"
    )


def test_many_violations_are_counted_ordered_and_folded(tmp_path):
    records = [violation(replay, f"{'k' * 90}{replay % 7}") for replay in range(101, 1, -1)]
    records += [{"t": "violations", "machine": 1, "more": 999_900}]
    records += machine(*(f"*absent{n}*" for n in range(9)), matched=[0])
    report = record_alone(tmp_path, with_records(records))
    answer = compare(report)
    assert answer["violations"] == 1_000_000
    assert [finding["replay"] for finding in answer["findings"]] == list(range(2, 102))
    assert "1000000 phase violations; --json lists 100" in screen(report)


@both_forms
def test_rules_that_held_are_a_match(tmp_path, count):
    reports = one_or_two(count, tmp_path, with_records(machine("*scale*")))
    assert compare(*reports)["machines_checked"] == 1
    text = screen(*reports)
    assert text.startswith("match")
    assert "no phase assert failed, in 1 armed machine (kv)" in text
    assert ("no values were compared" in text) == (count == 1)


@pytest.mark.parametrize(
    "pattern", ["*shfit*", "shift", "*SHIFT*", "*shift_kernel*", "s[gh]if?", "zzzzzzzzzzzz|shfit"]
)
def test_unmatched_rule_names_the_nearest_kernels(tmp_path, pattern):
    def program(run):
        with_records(machine("*scale*", pattern, matched=[0]))(run)
        for name in ("void at::native::index_elementwise<128, 4>(long, float*)", "argmax", "embed"):
            run.kernel(name, {})

    report = record_alone(tmp_path, program)
    answer = compare(report)
    assert answer["verdict"] == "match"
    (rule,) = answer["unmatched_rules"]
    assert (rule["machine"], rule["line"], rule["pattern"]) == ("kv", 3, pattern)
    assert (rule["nearest"][0], len(rule["nearest"])) == ("shift(float*)", 3)
    assert "nearest kernels: shift, " in screen(report)


def test_rule_whose_kernel_ran_only_before_arming_says_so(tmp_path):
    def program(run):
        run.kernel("clear", {})
        with_records(machine("*scale*", "wipe|clear", matched=[0]))(run)

    report = record_alone(tmp_path, program)
    assert compare(report)["unmatched_rules"][0]["only_before_armed"] is True
    assert "ran only before the machine was armed" in screen(report)


@both_forms
@pytest.mark.parametrize(
    ("records", "reason"),
    [
        (machine("*scale*", armed=False, matched=[]), "never armed"),
        (machine("*absent*", matched=[]), "none of them ever matched"),
        (machine("*", on="graph", matched=[]), "none of them ever matched"),
        ([{"t": "gap", "reason": "its rules were not applied"}], "rules were not applied"),
    ],
)
def test_rules_that_checked_nothing_are_inconclusive(tmp_path, count, records, reason):
    answer = compare(*one_or_two(count, tmp_path, with_records(records)))
    assert answer["verdict"] == "inconclusive"
    assert reason in answer["reason"]


def test_idle_rules_of_the_eager_run_do_not_count(tmp_path):
    program = with_records(machine("*"), eager=machine("*", armed=False, matched=[]))
    answer = compare(*record_pair(tmp_path, program))
    assert (answer["verdict"], answer["unmatched_rules"]) == ("match", [])


@pytest.mark.parametrize(
    ("progress", "verdict"), [(0, "inconclusive"), (1, "inconclusive"), (2, "match")]
)
def test_checker_counts_once_it_is_updated_with_asserts_on(tmp_path, progress, verdict):
    records = [{"t": "machine", "id": 1, "name": "checker 1", "source": "checker"}]
    records += [{"t": "armed", "machine": 1}, {"t": "matched", "machine": 1, "transition": 0}][
        :progress
    ]
    assert compare(record_alone(tmp_path, with_records(records)))["verdict"] == verdict


@pytest.mark.parametrize(("pattern", "empty"), [("stroe", False), ("store", True)])
def test_unmatched_range_rule_names_ranges(tmp_path, pattern, empty):
    records = machine("attend", pattern, matched=[0], on="range")
    records += [{"t": "range", "id": 1, "name": "attend"}, {"t": "range", "id": 2, "name": "store"}]
    report = record_alone(tmp_path, with_records(records))
    (rule,) = compare(report)["unmatched_rules"]
    assert (rule["nearest"], rule["range_was_empty"]) == (["store", "attend"], empty)
    assert ("held no launch of its own" if empty else "nearest ranges: store") in screen(report)
