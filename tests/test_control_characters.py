"""No name from a file or a command line reaches the terminal with its control characters."""

import json
import os
import re
import shlex
import subprocess

import pytest

from harness import PHASEDIFF, REPO, program
from harness.running import finish, model
from harness.synthetic import values_of

pytestmark = pytest.mark.checkout

STORED = REPO / "tests/stored/1"
# Escape, bell, return, delete, the one-character CSI, and a turn to right-to-left.
POISON = "\x1b[2J\a\r\x7f\x9b\u202e"
CONTROLS = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u2028-\u202e\udc80-\udcff]")
NAMES = {"name", "symbol", "op", "pattern", "file", "function", "reason", "host", "os", "uuid"}
NAMES |= {"command", "path", "version", "family", "expected", "next", "actual", "call", "error"}


def poisoned(item, key=""):
    if isinstance(item, dict):
        return {name: poisoned(value, name) for name, value in item.items()}
    if isinstance(item, list):
        return [poisoned(value, key) for value in item]
    is_name = isinstance(item, str) and key in NAMES and not re.fullmatch("[0-9a-f]+", item)
    return f"poison{POISON}poison{item}" if is_name else item


def assert_harmless(*outputs):
    text = "".join(map(os.fsdecode, outputs))
    assert "poison" in text, "the name is not shown, so this proves nothing"
    assert not CONTROLS.findall(text), text


def assert_prints_no_controls(*arguments, cwd):
    result = subprocess.run([PHASEDIFF, *arguments], cwd=cwd, capture_output=True, check=False)
    assert_harmless(result.stdout, result.stderr)
    return result


@pytest.fixture
def names(tmp_path):
    """Recordings with poison in every name, in folders that have it too."""
    paths = {"BAD": os.fsdecode(f"poison{POISON}".encode() + b"\xff")}
    for run in ("eager", "replay", "rules"):
        report = tmp_path / f"{run}{paths['BAD']}" / f"{paths['BAD']}.json"
        report.parent.mkdir()
        stored = STORED / f"{'violation' if run == 'rules' else run}.json"
        report.write_text(json.dumps(poisoned(json.loads(stored.read_text()))))
        values_of(report).write_bytes(values_of(stored).read_bytes())
        paths |= {run.upper(): report, f"{run.upper()}/": report.parent}
    return paths


ANSWERED = [
    *("EAGER REPLAY", "REPLAY EAGER", "EAGER/ REPLAY/", "RULES", "RULES/", "EAGER RULES"),
    *("list REPLAY", "list RULES", "show REPLAY 3", "show EAGER REPLAY 3", "map EAGER REPLAY"),
]
REFUSED = [
    *("BAD", "EAGER BAD", "--rtol BAD EAGER", "--dtype BAD EAGER", "--noise BAD EAGER REPLAY"),
    *("--html REPLAY EAGER", "list BAD", "list --kind BAD EAGER", "show REPLAY BAD"),
    *("dump REPLAY 3 REPLAY", "dump REPLAY BAD a.npy", "map BAD REPLAY", "check BAD"),
    *("run BAD", "record -o a.json -- BAD", "doctor BAD", "where BAD"),
]


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize("words", ANSWERED)
def test_answers(tmp_path, names, words, form):
    arguments = [names.get(word, word) for word in words.split()]
    result = assert_prints_no_controls(*arguments, *form, cwd=tmp_path)
    assert result.stderr == b""
    assert not form or json.loads(result.stdout)


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(tmp_path, names, words):
    arguments = [names.get(word, word) for word in words.split()]
    assert assert_prints_no_controls(*arguments, cwd=tmp_path).returncode != 0


def test_json_keeps_the_name_as_it_is(tmp_path, names):
    result = assert_prints_no_controls("--json", names["EAGER"], names["REPLAY"], cwd=tmp_path)
    assert json.loads(result.stdout)["findings"][0]["op"].startswith(f"poison{POISON}")


def test_dump(tmp_path, names):
    target = f"{names['BAD']}.npy"
    result = assert_prints_no_controls("dump", names["REPLAY"], "3", target, cwd=tmp_path)
    assert result.returncode == 0


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_commands_that_run_programs(gpu, form):
    bad = f"poison{POISON}"
    failing = f"echo {shlex.quote(bad)}; false"
    ranged = f"{program('phase_script')} '[sa]' g1 p # {bad}"
    cases = [
        {"name": "fails", "replay": failing},
        {"name": "stale", "eager": model(), "replay": f"{model('replay')} # {bad}"},
    ]
    cases[1]["allow"] = [{"op": bad, "cause": "race", "reason": bad}]
    (gpu.folder / bad).write_text(json.dumps({"schema": 1, "cases": cases}))
    for words in (
        ["check", bad, "--keep", f"{bad}1"],
        ["run", "--replay", failing],
        ["run", "--eager", model(), "--replay", ranged, "--keep", f"{bad}2"],
    ):
        run = finish(gpu, *words, *form)
        assert_harmless(run.stdout, run.stderr)


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_doctor(gpu, form):
    run = finish(gpu, "doctor", "--python", f"poison{POISON}", *form)
    assert_harmless(run.stdout, run.stderr)
