"""Input past a limit is refused by name, in little memory and time. Input at a limit is read."""

import gzip
import json
import os
import struct
import subprocess

import pytest

from harness import PHASEDIFF, Recording, program
from harness.resaving import zstd
from harness.synthetic import record_pair, two_layers, values_of

# ASan cannot start under a cap on memory.
pytestmark = [pytest.mark.checkout, pytest.mark.volume]

MIB = 1 << 20
CAPS = ["prlimit", f"--data={512 * MIB}", f"--fsize={256 * MIB}", "--cpu=5"]
HEADER = b'{"format":"phaseshim-report","schema":1,"state":"done","run":{"id":"1"},"records":['


def capped(*arguments, cwd=None):
    command = [*CAPS, PHASEDIFF, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def refusal(*arguments, cwd=None):
    result = capped(*arguments, cwd=cwd)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), result
    return result.stderr


def gigabytes_of(filler):
    """A small zstd file that would unpack to 64 GiB."""
    return zstd(filler * (4 * MIB // len(filler))) * (1 << 14)


TOO_LONG = "has a record or a header of more than 8 MiB at byte"
REPORTS = {
    "text": (HEADER + b'{"t":"', b"a", f"{TOO_LONG} {len(HEADER)}"),
    "numbers": (HEADER + b'{"t":[', b"0,", f"{TOO_LONG} {len(HEADER)}"),
    "header": (b'{"format":"phaseshim-report",', b'"key":"a value of some length",', TOO_LONG),
    "nesting": (HEADER, b"[", f"nests more than 64 deep after byte {len(HEADER)}"),
    "space": (HEADER, b" ", "it unpacks to more than 2000 times its size"),
    "damaged": (HEADER + b'oops"', b" ", "it unpacks to more than 2000 times its size"),
    "other-json": (b'{"traceEvents":[', b"0,", "is not a phaseshim report"),
}


@pytest.mark.parametrize(("start", "filler", "complaint"), REPORTS.values(), ids=REPORTS)
def test_endless_report(tmp_path, start, filler, complaint):
    report = tmp_path / "run.json.zst"
    report.write_bytes(zstd(start) + gigabytes_of(filler))
    assert complaint in refusal(report)
    assert complaint in refusal("show", report, "1")


def with_record(report, record):
    report.write_bytes(report.read_bytes().replace(b'"records":[', b'"records":[' + record + b","))


@pytest.mark.parametrize("excess", [0, 1])
def test_longest_record(tmp_path, excess):
    reports = record_pair(tmp_path, two_layers)
    with_record(reports[1], b'{"t":"libraries","a":"'.ljust(8 * MIB - 2 + excess, b"a") + b'"}')
    assert (TOO_LONG in refusal(*reports)) if excess else capped(*reports).returncode == 0


@pytest.mark.parametrize("depth", [64, 65])
def test_deepest_record(tmp_path, depth):
    reports = record_pair(tmp_path, two_layers)
    with_record(reports[1], b'{"t":"libraries","a":%b}' % (b"[" * (depth - 1) + b"]" * (depth - 1)))
    assert capped(*reports).returncode == (2 if depth > 64 else 0)


@pytest.mark.parametrize(("field", "most"), [("regions", 48), ("shape", 8)])
def test_most_regions_and_dimensions(tmp_path, field, most):
    def report_with(count):
        region = {"at": "1000", "bytes": 4, "bounds": "tensor", "shape": [1]}
        regions = [region] * count if field == "regions" else [{**region, "shape": [1] * count}]
        op = {"t": "op", "step": 1, "stream": "1", "kind": "memset", "regions": regions}
        report = record_pair(tmp_path, two_layers)[1]
        with_record(report, json.dumps(op).encode())
        return report

    assert capped("list", report_with(most)).returncode == 0
    assert f'has a bad "{field}"' in refusal(report_with(most + 1))


def test_endless_values(tmp_path):
    reports = record_pair(tmp_path, two_layers)
    values = values_of(reports[1])
    values.write_bytes(zstd(values.read_bytes()) + gigabytes_of(b"\0"))
    assert "it unpacks to more than 2000 times its size" in refusal(*reports)


def test_values_in_a_pipe_are_not_waited_for(tmp_path):
    reports = record_pair(tmp_path, two_layers)
    values_of(reports[1]).unlink()
    os.mkfifo(values_of(reports[1]))
    assert "is not a phaseshim values file" in refusal(*reports)


def test_zstd_frame_that_asks_for_gigabytes(tmp_path):
    report = tmp_path / "run.json"
    report.write_bytes(struct.pack("<IBB", 0xFD2FB528, 0, 21 << 3) + b"\1\0\0")
    assert "needs a window of more than 128 MiB" in refusal(report)


# Rules, suites, manifests and a baseline's cases are all read by one parser.
SOURCES = {
    "size": (lambda: b"{}".ljust(4 * MIB + 1), "it is longer than 4 MiB"),
    "packed-size": (lambda: gigabytes_of(b" "), "it is longer than 4 MiB"),
    "nesting": (lambda: gzip.compress(b"[" * MIB), "line 1: it nests more than 64 deep"),
    "items": (lambda: b"[0" + b",0" * MIB + b"]", "a list or object has more than 10000 items"),
}
each_source = pytest.mark.parametrize(("make", "complaint"), SOURCES.values(), ids=SOURCES)
CASE = {"name": "a", "replay": "touch ran"}


def save_suite(folder, cases, **top):
    (folder / "suite.json").write_text(json.dumps({"schema": 1, "cases": cases, **top}))


@each_source
@pytest.mark.parametrize("name", ["../suite.json", "manifest.json", "cases/a.json"])
def test_suite_and_baseline(tmp_path, name, make, complaint):
    baseline = tmp_path / "suite.baseline"
    (baseline / "cases").mkdir(parents=True)
    save_suite(tmp_path, [CASE])
    listed = {"path": "cases/a.json", "sha256": "0" * 64}
    (baseline / "manifest.json").write_text(json.dumps({"schema": 1, "files": [listed]}))
    (baseline / name).write_bytes(make())
    said = refusal("check", "suite.json", cwd=tmp_path)
    assert name.removeprefix("../") in said
    assert complaint in said


@pytest.mark.parametrize(
    ("cases", "variables", "complaint"),
    [
        (2000, 200, "has no case named 'absent'"),
        (2001, 1, "there are more than 2000 cases"),
        (1, 201, '"env" has more than 200 variables'),
    ],
)
def test_most_cases_and_variables(tmp_path, cases, variables, complaint):
    defaults = {"env": {f"V{number}": "" for number in range(variables)}}
    save_suite(tmp_path, [{**CASE, "name": f"c{n}"} for n in range(cases)], defaults=defaults)
    assert complaint in refusal("check", "suite.json", "--case", "absent", cwd=tmp_path)


def rules(machines=1, transitions=1, phases=1):
    steps = [
        {"on": {"kernel": "k"}, "expect": 0, "next": number % phases}
        for number in range(max(transitions, phases))
    ]
    listed = [{"name": number, "initial": 0, "transitions": steps} for number in range(machines)]
    return json.dumps({"machines": listed}).encode()


def record_with_rules(gpu, text):
    (gpu.folder / "rules.json").write_bytes(text)
    env = {"PHASESHIM_RULES": "rules.json", "PHASESHIM_RING": "1M"}
    return gpu.record(*CAPS, program("phase_script"), "s", "p", env=env)


RULES = {
    **SOURCES,
    "machines": (lambda: rules(machines=257), "the file has more than 256 machines"),
    "transitions": (lambda: rules(transitions=1025), "has more than 1024 transitions"),
    "phases": (lambda: rules(phases=65), "a machine can have 64 phases at most"),
}


@pytest.mark.standin
@pytest.mark.parametrize(("make", "complaint"), RULES.values(), ids=RULES)
def test_rules(gpu, make, complaint):
    (line,) = record_with_rules(gpu, make()).stderr.splitlines()
    assert complaint in line


@pytest.mark.standin
@pytest.mark.parametrize(("machines", "transitions"), [(256, 256), (1, 1024)])
def test_largest_rules(gpu, machines, transitions):
    run = record_with_rules(gpu, rules(machines, transitions, phases=64))
    assert (run.stderr, len(Recording(run.report).of_type("machine"))) == ("", machines)
