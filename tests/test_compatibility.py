"""Files of each format version still open, and the public API is the one that was published.

tests/stored/N holds what the product wrote in version N. It is never written again.
"""

import dataclasses
import inspect
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import phaseshim
from harness import BUILD, PHASEDIFF, REPO, Recording, compare, phasediff, program
from harness.running import finish

pytestmark = pytest.mark.checkout

STORED = REPO / "tests/stored"
VERSIONS = sorted(STORED.glob("[0-9]*"))
each_version = pytest.mark.parametrize("stored", VERSIONS, ids=lambda path: path.name)


@pytest.mark.parametrize(
    ("constant", "source", "files"),
    [
        ("REPORT_SCHEMA", "report/records.h", "replay.json"),
        ("RULES_SCHEMA", "shim/rules/rules.c", "rules.json"),
        ("SUITE_SCHEMA", "report/gate/suite.c", "suite.json"),
        ("SEAL_SCHEMA", "report/gate/seal.c", "suite.baseline/manifest.json"),
        ("SUMMARY_SCHEMA", "report/gate/summary.c", "suite.baseline/cases/model.json"),
    ],
)
def test_every_version_is_stored(constant, source, files):
    newest = int(re.search(rf"{constant} = (\d+)", (REPO / source).read_text())[1])
    stored = {json.loads(path.read_text())["schema"] for path in STORED.glob(f"*/{files}")}
    assert stored == set(range(1, newest + 1))


@each_version
def test_stored_reports_give_their_verdict(stored):
    answer = compare(stored / "eager.json", stored / "replay.json")
    (root,) = answer["findings"]
    assert (answer["verdict"], root["short_op"], root["replay"]) == ("diverged", "scale", 1)
    assert (root["cause"], root["eager_value"], root["replay_value"]) == ("frozen-scalar", 3, 4)
    (violation,) = compare(stored / "violation.json")["findings"]
    assert (violation["cause"], violation["short_op"]) == ("phase-violation", "add")


@pytest.mark.in_process
@each_version
def test_stored_values_are_what_the_program_computed(stored):
    report = phaseshim.Report(stored / "replay.json")
    op = report.ops(name="add*")[-1]
    (output,) = report.intermediates([op.id])[op.id]
    assert output.tolist() == [6.0 * x for x in range(2, 102)]


@each_version
def test_stored_rules_find_their_violation(gpu, stored):
    env = {"PHASESHIM_RULES": stored / "rules.json"}
    run = gpu.record(program("phase_script"), "<Rs>", "[saa]", "g1", "p", env=env)
    (violation,) = Recording(run.report).of_type("violation")
    assert (violation["name"], violation["expected"]) == ("pair", ["scaled"])
    assert len(Recording(run.report).of_type("matched")) == 4


@pytest.mark.standin
@each_version
def test_stored_suite_passes_against_its_baseline(gpu, stored):
    shutil.copytree(stored, gpu.folder / "stored")
    env = {"PATH": f"{program('tiny_model').parent}:{os.environ['PATH']}"}
    answer = json.loads(finish(gpu, "check", "stored/suite.json", "--json", env=env).stdout)
    assert [case["status"] for case in answer["cases"]] == ["passed", "known"]


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """Variables for a locale with a decimal comma and another encoding."""
    folder = tmp_path_factory.mktemp("locales")
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"]
    if subprocess.run(command, capture_output=True, check=False).returncode != 0:
        pytest.skip("the sources of the locales are not installed")
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE"}


@pytest.mark.in_process
@pytest.mark.xdist_group("locale")
def test_a_locale_changes_no_answer(german, tmp_path):
    reports = [VERSIONS[-1] / "eager.json", tmp_path / "rejoué.json"]
    text = (VERSIONS[-1] / "replay.json").read_text()
    reports[1].write_text(json.dumps(json.loads(text, parse_int=float)))
    shutil.copy(VERSIONS[-1] / "replay.json.values", f"{reports[1]}.values")
    for form in ([], ["--json"]):
        words = [*form, "--rtol", "0.001", *reports]
        local = subprocess.run([PHASEDIFF, *words], env=german, capture_output=True, check=False)
        assert local.stdout.decode() == phasediff(*words).stdout

    # Unlike phasediff, a library runs in whatever locale its program has set.
    code = """if True:
        import locale, sys, phaseshim
        locale.setlocale(locale.LC_ALL, "")
        eager, replay = map(phaseshim.Report, sys.argv[1:])
        print(locale.localeconv()["decimal_point"], ascii(replay.mapping(eager)))"""
    base = {"PYTHONPATH": REPO / "python", "PHASESHIM_BUILD": BUILD}
    command = [sys.executable, "-c", code, *reports]
    plain, local = (subprocess.check_output(command, env=base | env) for env in ({}, german))
    assert (plain[:1], local[:1], local[1:]) == (b".", b",", plain[1:])


def test_the_c_api_is_the_stored_one():
    subprocess.run(["cc", "-fsyntax-only", "-I", REPO / "include", STORED / "api.c"], check=True)
    libraries = [BUILD / f"libphaseshim-{name}.so.0" for name in ("api", "report")]
    listing = subprocess.check_output(["nm", "-D", "--defined-only", *libraries], text=True)
    stored = re.findall(r"^IS\((\w+)", (STORED / "api.c").read_text(), re.MULTILINE)
    assert sorted(re.findall(r"^\w+ \w (\w+)", listing, re.MULTILINE)) == sorted(stored)


def call_form(function):
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(parameters))


def python_api():
    for name in phaseshim.__all__:
        item = getattr(phaseshim, name)
        if not inspect.isclass(item):
            yield name + call_form(item)
            continue
        yield f"class {name}({', '.join(base.__name__ for base in item.__bases__)})"
        fields = dataclasses.fields(item) if dataclasses.is_dataclass(item) else []
        members = dict.fromkeys(field.name for field in fields) | dict(vars(item))
        for key, member in sorted(members.items()):
            is_special = key in ("__init__", "__enter__", "__exit__") and not fields
            if is_special or not key.startswith("_"):
                yield f"{name}.{key}{call_form(member) if inspect.isfunction(member) else ''}"


def test_the_python_api_is_the_stored_one():
    assert list(python_api()) == (STORED / "python-api.txt").read_text().splitlines()
