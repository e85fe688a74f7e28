"""phasediff check: suites, allow-lists and baselines."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from harness import BUILD, REPO, phasediff, program
from harness.resaving import FORMS, resave
from harness.running import (
    HANG,
    finish,
    free_port,
    model,
    request,
    scratch,
    start,
    survivors,
    wait_until,
)

EXAMPLE = REPO / "examples/nightly"


def case(name="model", *, both=(), replay=(), **settings):
    return {
        "name": name,
        "eager": model(*both),
        "replay": model("replay", *both, *replay),
        **settings,
    }


def save(folder, *cases, **top):
    (folder / "suite.json").write_text(json.dumps({"schema": 1, "cases": cases, **top}, indent=1))


def night(gpu, *cases, status, options=(), env=None):
    """Gives the result of each case by its name."""
    if cases:
        save(gpu.folder, *cases)
    run = finish(gpu, "check", "suite.json", "--json", *options, env=env)
    assert (run.status, run.stderr) == (status, ""), run.stdout
    answer = json.loads(run.stdout)
    assert (answer["schema"], answer["exit_status"]) == (1, status)
    return {result["name"]: result for result in answer["cases"]}


def accept(gpu, *cases, status=0):
    return night(gpu, *cases, status=status, options=["--update-baseline"])


def statuses(results):
    return {name: result["status"] for name, result in results.items()}


def regressions(result):
    return {(each["kind"], each["text"]) for each in result["regressions"]}


def allowing(result, reason="known"):
    return [{**entry, "reason": reason} for entry in result["new"]]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_three_nights(gpu):
    def play(*cases, status):
        save(gpu.folder, *cases)
        run = finish(gpu, "check", "suite.json", "--junit", "a.xml", "--markdown", "a.md")
        assert (run.status, run.stderr) == (status, ""), run.stdout
        tests = ElementTree.parse(gpu.folder / "a.xml").findall(".//testcase")
        failures = {test.get("name"): test.find("failure") is not None for test in tests}
        return run.stdout.decode(), failures, (gpu.folder / "a.md").read_text()

    other, broken = case("other", both=["extra"]), case(replay=["factor=4"])
    accept(gpu, case(), other)
    baseline = contents(gpu.folder / "suite.baseline")
    assert sum(map(len, baseline.values())) < 4096

    text, failures, markdown = play(case(), other, status=0)
    assert text.endswith("passed: 2 cases: 2 passed\n")
    assert failures == {"model": False, "other": False}
    assert "| `model` | passed | match |" in markdown
    assert not list(scratch(gpu).iterdir())

    text, failures, markdown = play(broken, other, status=1)
    assert "scale first went wrong in replay 1" in text
    assert failures == {"model": True, "other": False}
    assert "| `model` | **new-finding** | diverged |" in markdown
    assert [page.parent.name for page in scratch(gpu).glob("*/*/verdict.html")] == ["model"]

    entry = json.loads(text.partition("to allow")[2].splitlines()[0]) | {"reason": "bug 12"}
    text, failures, markdown = play(broken | {"allow": [entry]}, other, status=0)
    assert text.endswith("passed: 2 cases: 1 passed, 1 known\n")
    assert failures == {"model": False, "other": False}
    assert "| `model` | known | diverged |" in markdown
    assert "bug 12" in markdown

    fixed = night(gpu, case(allow=[entry]), other, status=0)["model"]
    assert (fixed["status"], fixed["stale"], fixed["known"]) == ("passed", [entry], [])
    assert contents(gpu.folder / "suite.baseline") == baseline


def test_an_entry_allows_nothing_else(gpu):
    (entry,) = allowing(accept(gpu, case(replay=["factor=4"]), status=1)["model"])
    changes = {"op": "add", "cause": "race", "replay": 2, "rank": 1, "range": "x"}
    cases = [case(key, replay=["factor=4"], allow=[entry | {key: changes[key]}]) for key in changes]
    for result in accept(gpu, *cases, status=1).values():
        assert (result["status"], len(result["stale"])) == ("new-finding", 1)
    assert not (gpu.folder / "suite.baseline").exists()


def test_a_known_finding_does_not_excuse_a_bad_run(gpu):
    known = case(replay=["factor=4"])
    known["allow"] = allowing(accept(gpu, known, status=1)["model"])
    assert statuses(accept(gpu, known)) == {"model": "known"}
    assert statuses(night(gpu, known | {"replay": known["replay"] + "; false"}, status=2)) == {
        "model": "error"
    }
    result = night(gpu, known | {"env": {"PHASESHIM_STEPS": "1"}}, status=1)["model"]
    assert "the probed operations fell" in result["regressions"][0]["text"]
    # As if a launcher hid that its worker was killed at work.
    cut = "sed -i '1s/done/busy/' \"$PHASESHIM_OUTPUT\"/rank-0.json"
    result = night(gpu, known | {"replay": f"{known['replay']}; {cut}"}, status=2)["model"]
    assert (result["status"], len(result["known"])) == ("inconclusive", 1)


def test_violations_are_allowed_by_machine_as_far_as_they_are_described(gpu):
    transition = {"on": {"kernel": "scale*"}, "expect": "never", "next": "idle"}
    machine = {"name": "order", "initial": "idle", "transitions": [transition]}
    unreached = {"on": {"kernel": "add*"}, "expect": "idle", "next": "never"}
    machine["transitions"].append(unreached)
    (gpu.folder / "rules.json").write_text(json.dumps({"schema": 1, "machines": [machine]}))

    def alone(replays, **settings):
        command = shlex.join([str(program("phase_script")), "[s]", f"g1*{replays}", "p"])
        env = {"PHASESHIM_RULES": "rules.json"}
        return {"name": "alone", "replay": command, "env": env, **settings}

    (entry,) = allowing(accept(gpu, alone(3), status=1)["alone"])
    assert entry == {
        "op": "scale",
        "cause": "phase-violation",
        "machine": "order",
        "reason": "known",
    }
    assert accept(gpu, alone(3, allow=[entry]))["alone"]["known"][0]["findings"] == 3
    result = night(gpu, alone(105, allow=[entry]), status=2)["alone"]
    assert "5 phase violations were only counted" in result["problems"][0]


def test_what_probes_hide_is_a_new_finding(gpu):
    shy = case(replay=["branches"])
    shy["replay"] += ' "$(test "$PHASESHIM_LEVEL" = trace && echo factor=4)"'
    shy["allow"] = allowing(accept(gpu, shy, status=1)["model"])
    assert shy["allow"][0]["cause"] == "probe-effect"
    assert statuses(accept(gpu, shy)) == {"model": "known"}


def test_a_bad_case_fails_alone_and_is_never_accepted(gpu):
    names = ["crash", "hang", "eager", "judge", "good"]
    accept(gpu, *map(case, names))
    baseline = contents(gpu.folder / "suite.baseline")
    # The command's parent is its keeper, whose parent judges the case.
    kill_judge = "kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)"
    cases = [
        case("crash", replay=["abort"]),
        case("hang", eager=HANG, time_limit=2),
        case("eager") | {"replay": model("no-graphs")},
        case("judge", eager=kill_judge),
        case("good"),
    ]
    results = accept(gpu, *cases, status=2)
    assert list(statuses(results).values()) == ["error", "error", "inconclusive", "error", "passed"]
    assert results["hang"]["problems"] == ["the eager run was stopped at its time limit of 2 s"]
    assert "signal 9" in results["judge"]["problems"][0]
    assert not survivors(gpu.folder)
    assert contents(gpu.folder / "suite.baseline") == baseline


def test_a_missing_baseline_is_no_pass(gpu):
    results = night(gpu, case(), status=2, options=["--junit", "a.xml"])
    assert statuses(results) == {"model": "no-baseline"}
    assert "--update-baseline" in ElementTree.parse(gpu.folder / "a.xml").find(".//error").text
    accept(gpu)
    results = night(gpu, case("added"), status=1)
    assert statuses(results) == {"added": "no-baseline", "model": "regressed"}
    accept(gpu)
    assert os.listdir(gpu.folder / "suite.baseline/cases") == ["added.json"]
    assert sorted(os.listdir(gpu.folder)) == ["a.xml", "suite.baseline", "suite.json", "tmp"]


def test_regressions_fail_until_they_are_accepted(gpu):
    accept(gpu, case("error"), case("coverage"), case("left", both=["extra"]), case("joined"))
    cases = [
        case("error", replay=["ulps=60"], rtol=1e-4),
        case("coverage", env={"PHASESHIM_EVERY": "2"}),
        case("left", both=["extra", "outside"]),
        case("joined", both=["extra"]),
    ]
    results = night(gpu, *cases, status=1)
    assert set(statuses(results).values()) == {"regressed"}
    assert {kind for kind, _ in regressions(results["error"])} == {"error"}
    assert {kind for kind, _ in regressions(results["coverage"])} == {"coverage"}
    assert regressions(results["left"]) == {
        ("left-graph", "increment left a graph: its nodes went from 1 to 0")
    }
    assert regressions(results["joined"]) == {
        ("joined-graph", "increment joined a graph: its nodes went from 0 to 1")
    }
    assert {"name": "setting every", "before": "1", "now": "2"} in results["coverage"][
        "environment"
    ]
    assert [bool(results[name]["notes"]) for name in ("left", "joined")] == [False, True]

    cases[0]["error_floor"], cases[1]["coverage_drop"] = 1e-4, 0.9
    night(gpu, *cases, status=0, options=["--case", "left", "--update-baseline"])
    assert list(statuses(night(gpu, status=1)).values()) == ["passed"] * 3 + ["regressed"]


def test_changes_in_the_environment_are_shown_and_pass(gpu):
    accept(gpu, case())
    edits = 's/"driver":[0-9]*/"driver":99010/; s/"sm":[0-9]*/"sm":999/; s/libcuda\\.so/libnew.so/'
    moved = case()
    moved["replay"] += f"; sed -i '{edits}' \"$PHASESHIM_OUTPUT\"/rank-0.json"
    changes = {each["name"]: each for each in night(gpu, moved, status=0)["model"]["environment"]}
    assert changes.keys() == {"driver", "GPU", "libcuda", "libnew", "replay command"}
    assert changes["driver"]["now"] == "CUDA 99.1"
    assert changes["GPU"]["now"].endswith("(sm_999)")
    assert (changes["libcuda"]["now"], changes["libnew"]["before"]) == (None, None)


def test_a_server_and_defaults_in_a_suite_elsewhere(gpu):
    port, folder = free_port(), gpu.folder / "else where"
    (folder / "work").mkdir(parents=True)
    server = {"ready_port": port, "client": f'echo "$A$B" >> seen; {request(port)}'}
    defaults = {"cwd": "work", "env": {"A": "a", "B": "lost"}}
    served = case(both=[f"port={port}"], server=server, env={"B": "b"}, eager_twice=True)
    save(folder, served, defaults=defaults, baseline="./baselines/h100/")
    run = finish(gpu, "check", folder / "suite.json", "--update-baseline")
    assert run.status == 0, run.stdout
    assert (folder / "work/seen").read_text() == "ab\n" * 3
    assert (folder / "baselines/h100/cases/model.json").exists()


def test_an_interrupted_night_leaves_no_process_and_no_old_results(gpu):
    accept(gpu, case())
    baseline = contents(gpu.folder / "suite.baseline")
    save(gpu.folder, case(both=["extra"]), case("hang", eager=HANG))
    (gpu.folder / "a.xml").write_text("last night's")
    process = start(gpu, "check", "suite.json", "--update-baseline", "--junit", "a.xml")
    wait_until((gpu.folder / "pids").exists)
    assert process.kill(signal.SIGTERM).status == -signal.SIGTERM
    assert not survivors(gpu.folder)
    assert not list(scratch(gpu).iterdir())
    assert (gpu.folder / "a.xml").read_text() == ""
    assert contents(gpu.folder / "suite.baseline") == baseline


def test_users_text_stays_text(gpu):
    text = "<b>&`|\033[2J\n# @all"
    entry = {"op": "gone", "cause": "race", "reason": text}
    failing = case("fails", eager=f"printf '%s\\n' '```' {shlex.quote(text)}; false")
    save(gpu.folder, case(allow=[entry]), failing)
    run = finish(gpu, "check", "suite.json", "--junit", "a.xml", "--markdown", "a.md")
    markdown = (gpu.folder / "a.md").read_text()
    (stale,) = (line for line in markdown.splitlines() if line.startswith("- stale: "))
    assert (stale[9:12], stale[-9:]) == ("`` ", "# @all ``")
    assert [line for line in markdown.splitlines() if line.startswith("```")] == ["```text", "```"]
    assert "\033" not in markdown + run.stdout.decode()
    assert "<b>&`|" in ElementTree.parse(gpu.folder / "a.xml").find(".//error").text


@pytest.fixture(scope="module")
def accepted(module_gpu):
    accept(module_gpu, case(replay=["ulps=60"], rtol=1e-4))
    return module_gpu.folder


@pytest.fixture
def baseline(accepted, tmp_path):
    shutil.copy(accepted / "suite.json", tmp_path)
    return shutil.copytree(accepted / "suite.baseline", tmp_path / "suite.baseline")


@pytest.mark.parametrize("form", FORMS)
def test_resaved_files_give_the_same_result(gpu, baseline, form):
    for path in list(baseline.rglob("*.json")):
        resave(path, form)
    run = finish(gpu, "check", resave(gpu.folder / "suite.json", form).name, "--json")
    (result,) = json.loads(run.stdout)["cases"]
    assert (result["status"], result["environment"], result["notes"]) == ("passed", [], [])


def test_moved_files_with_comments_give_the_same_result(gpu, baseline):
    folder = gpu.folder / "nuit d'été"
    folder.mkdir()
    baseline = baseline.rename(folder / "modèle 2.baseline")
    suite = (gpu.folder / "suite.json").rename(folder / "modèle 2.json")
    for path in [*baseline.rglob("*.json"), suite]:
        path.write_text("// ours\n" + path.read_text())
    assert finish(gpu, "check", suite).status == 0


def refusal(folder, *options):
    before = contents(folder)
    result = phasediff("check", "suite.json", "--update-baseline", *options, cwd=folder)
    assert (result.returncode, result.stdout) == (2, "")
    assert contents(folder) == before
    return result.stderr


def replace(name, old, new):
    def damage(folder):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))

    return damage


def as_utf_16(name):
    return lambda folder: (folder / name).write_text((folder / name).read_text(), "utf-16")


def link(name):
    return lambda folder: (folder / name).symlink_to((folder / name).rename(folder.parent / "out"))


SUMMARY, MANIFEST = "cases/model.json", "manifest.json"
MARKS = {"name": "model", "eager": "touch ran", "replay": "touch ran too"}


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (replace(SUMMARY, '"scale"', '"other"'), "cases/model.json has changed"),
        (replace(SUMMARY, '"match"', "match"), "cases/model.json line "),
        (replace(SUMMARY, '"steps"', '"stops"'), '"steps" is missing'),
        (replace(SUMMARY, '"schema":\t1', '"schema":2'), "its schema is 2"),
        (replace(MANIFEST, '"schema": 1', '"schema": 2'), "manifest.json line 1: its schema is 2"),
        (replace(MANIFEST, "cases/", "../"), 'line 2: the path ../model.json has ".."'),
        (replace(MANIFEST, "cases/", "/"), "line 2: the path /model.json is absolute"),
        (lambda folder: (folder / SUMMARY).unlink(), "cases/model.json is missing"),
        (lambda folder: (folder / MANIFEST).unlink(), "manifest.json is missing"),
        (lambda folder: (folder / "notes.txt").touch(), "notes.txt is extra"),
        (as_utf_16(SUMMARY), "cases/model.json: it is UTF-16"),
        (as_utf_16(MANIFEST), "manifest.json: it is UTF-16"),
        (as_utf_16("../suite.json"), "suite.json: it is UTF-16"),
        (link(SUMMARY), "cases/model.json is a symbolic link"),
        (link(MANIFEST), "manifest.json is a symbolic link"),
        (link("cases"), "cases/model.json goes through a symbolic link"),
        (lambda folder: link(folder.name)(folder.parent), "goes through a symbolic link"),
    ],
)
def test_a_damaged_baseline_is_refused_before_anything_runs(baseline, damage, complaint):
    save(baseline.parent, MARKS)
    damage(baseline)
    assert complaint in refusal(baseline.parent)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--junit suite.baseline/manifest.json", "lies in the baseline"),
        ("--keep suite.baseline/new/folder", "lies in the baseline"),
        ("--markdown ./suite.json", "is the suite"),
        ("--junit a --markdown ./a", "need a file each"),
        ("--junit absent/a.xml", "cannot write absent/a.xml"),
        ("--baseline .", "manifest.json is missing"),
        ("--case absent", "has no case named 'absent'"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(baseline, options, complaint):
    save(baseline.parent, MARKS)
    assert complaint in refusal(baseline.parent, *options.split())


@pytest.mark.parametrize("broken", ["suite.json", "suite.baseline/manifest.json"])
def test_a_refused_night_leaves_no_old_results(baseline, broken):
    folder = baseline.parent
    (folder / broken).write_text("{")
    for name in "a.xml", "a.md":
        (folder / name).write_text("last night's")
    result = phasediff("check", "suite.json", "--junit", "a.xml", "--markdown", "a.md", cwd=folder)
    problem = result.stderr.removeprefix("phasediff: ").strip()
    assert (result.returncode, broken in problem) == (2, True)
    assert ElementTree.parse(folder / "a.xml").find(".//error").get("message") == problem
    assert problem in (folder / "a.md").read_text()
    refusal(folder, "--junit", f"suite.baseline/{SUMMARY}", "--markdown", "suite.baseline/a.md")


def test_an_update_that_cannot_be_written_leaves_the_old_baseline(gpu, baseline):
    before = contents(baseline)
    save(gpu.folder, case(), case("x", eager=f"touch suite.baseline/late; {model()}"))
    run = finish(gpu, "check", "suite.json", "--update-baseline")
    assert (run.status, "late is extra" in run.stderr) == (2, True)
    assert run.stdout.endswith(b"the baseline was left as it was\n")
    assert contents(baseline) == before | {baseline / "late": b""}


def entry(**fields):
    return {"allow": [{"op": "scale", "cause": "race", "reason": "why", **fields}]}


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ({"timeout": 5}, 'unknown key "timeout"'),
        ({"name": "MODEL"}, 'two cases are named "MODEL"'),
        ({"name": "../up"}, "must start with a letter or digit"),
        ({"replay": ["python", "serve.py"]}, '"replay" must be a text'),
        ({"replay": "touch ran"}, "are the same command"),
        ({"time_limit": "5m"}, '"time_limit" must be a number'),
        ({"coverage_drop": 5}, "from 0 to 1"),
        ({"trace": "no"}, "true or false"),
        ({"dtype": ["float33"]}, "float33"),
        ({"cwd": "absent"}, "absent is no folder"),
        ({"env": {"SEED": 1}}, '"SEED" must be a text'),
        ({"env": {"PHASESHIM_OUTPUT": "x"}}, "use --keep"),
        ({"server": {"client": "x"}}, "exactly one of"),
        ({"server": {"ready_port": 80}}, '"client" is missing'),
        ({"server": {"client": "x", "ready_port": 1.5}}, "whole number from 1 to 65535"),
        ({"allow": [{"reason": "all"}]}, '"op" is missing'),
        (entry(reason=" "), '"reason" is empty'),
        (entry(op="*"), "too broad"),
        (entry(cause="*"), "too broad"),
        (entry(cause="Race"), 'no finding has the cause "Race"'),
        (entry(cause="unknown"), 'needs the "replay"'),
        (entry(op="copy to host"), 'needs the "replay"'),
        (entry(cause="phase-violation"), 'needs its "machine"'),
    ],
)
def test_a_mistake_in_a_case_is_refused_with_its_line(tmp_path, mistake, complaint):
    first, second = json.dumps(MARKS), json.dumps(MARKS | {"name": "second"} | mistake)
    (tmp_path / "suite.json").write_text(f'{{"schema": 1, "cases": [\n{first},\n{second}]}}')
    said = refusal(tmp_path)
    assert said.startswith("phasediff: suite.json line 3: ")
    assert complaint in said


@pytest.mark.parametrize(
    ("suite", "complaint"),
    [
        ([], "a suite must be an object"),
        ({"cases": [MARKS]}, '"schema" is missing'),
        ({"schema": 2, "nights": []}, "its schema is 2, and this phasediff reads up to 1"),
        ({"schema": 1, "cases": []}, "nothing would be checked"),
        ({"schema": 1, "cases": [MARKS], "defaults": entry()}, 'unknown key "allow"'),
        ({"schema": 1, "cases": [MARKS], "baseline": "../other"}, 'has ".."'),
        ({"schema": 1, "cases": [MARKS], "baseline": "/other"}, "is absolute"),
    ],
)
def test_a_mistake_in_a_suite_is_refused(tmp_path, suite, complaint):
    (tmp_path / "suite.json").write_text(json.dumps(suite))
    assert complaint in refusal(tmp_path)


def test_the_example_suite_passes(gpu):
    options = ["check", EXAMPLE / "suite.json", "--baseline", "baseline", "--update-baseline"]
    options += ["--case", "cuda", "--case", "cuda-stale-slots"]
    run = finish(gpu, *options, env={"SERVE": BUILD / "examples/serve"})
    assert run.stdout.endswith(b"1 passed, 1 known; the baseline was updated\n"), run.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_the_example_workflow_is_valid():
    subprocess.run(["actionlint", EXAMPLE / "workflow.yml"], check=True)
