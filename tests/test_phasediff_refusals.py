"""A bad command line or file gets one line on stderr that names it and says what to do."""

import gzip
import json
import lzma
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import PHASEDIFF, phasediff
from harness.synthetic import record_pair, two_layers

pytestmark = pytest.mark.checkout

EAGER, REPLAY, VALUES = Path("eager.json"), Path("replay.json"), Path("replay.json.values")
SEE_HELP = "see phasediff --help"
RECORD_ONE = "record one with PHASESHIM_OUTPUT=FILE LD_PRELOAD=libphaseshim.so"
FOREIGN = f"is not a phaseshim report; {RECORD_ONE}"
GIVE_OUTPUT = "give the file that PHASESHIM_OUTPUT named"


@pytest.fixture(autouse=True)
def _beside_two_reports(tmp_path, monkeypatch):
    record_pair(tmp_path, two_layers)
    monkeypatch.chdir(tmp_path)


def assert_refused(arguments, message):
    for form in ([], ["--json"]):
        result = phasediff(*form, *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        assert result.stderr == f"phasediff: {message}\n"


def edit_replay(old, new):
    """Gives the offset of the line that was changed."""
    text = REPLAY.read_text()
    REPLAY.write_text(text.replace(old, new, 1))
    return text.rfind("\n", 0, text.index(old)) + 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], f"give a report, or two: EAGER.json and REPLAY.json; {SEE_HELP}"),
        (["absent"], f"cannot read absent: No such file or directory; {GIVE_OUTPUT}"),
        ([EAGER, REPLAY, "c"], "'c' is one report too many; give EAGER.json and REPLAY.json"),
        ([EAGER, "."], ". is a folder and eager.json is not; give two reports or two folders"),
        ([EAGER, ""], "a report's name is empty; give EAGER.json and REPLAY.json"),
        ([EAGER, REPLAY, "--rtol"], f"--rtol needs a number; {SEE_HELP}"),
        ([EAGER, REPLAY, "--atol"], f"--atol needs a number; {SEE_HELP}"),
        (["--json=yes", EAGER, REPLAY], f"--json takes no value; {SEE_HELP}"),
        (["--help=me"], f"--help takes no value; {SEE_HELP}"),
    ],
)
def test_bad_command_line(arguments, message):
    assert_refused(arguments, message)


@pytest.mark.parametrize("option", ["--colour", "--colour=red", "-x", "-rtol", "-é"])
def test_unknown_option(option):
    assert_refused([EAGER, option, REPLAY], f"unknown option '{option}'; {SEE_HELP}")


@pytest.mark.parametrize("option", ["--rtol", "--atol"])
@pytest.mark.parametrize("text", ["", "tight", "-1", "nan", "inf", "1e999", "0,01", "1%", "1e-"])
def test_bad_tolerance(option, text):
    message = f"{option} takes a number from 0, such as 1e-3, not '{text}'"
    assert_refused([option, text, EAGER, REPLAY], message)


def test_options_may_follow_the_reports_and_two_dashes_end_them():
    assert json.loads(phasediff(EAGER, REPLAY, "--json").stdout)["verdict"] == "match"
    REPLAY.rename("--json")
    VALUES.rename("--json.values")
    assert phasediff(EAGER, "--", "--json").stdout.startswith("match: ")


@pytest.mark.parametrize("option", ["--help", "-h"])
def test_help_lists_every_option(option):
    result = phasediff(option)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Usage: phasediff [OPTION]... EAGER.json REPLAY.json\n")
    listed = re.findall(r"^  (--\w+)", result.stdout, re.MULTILINE)
    pictures = ["--html", "--perfetto", "--junit"]
    judging = ["--rtol", "--atol", "--noise", "--dtype"]
    assert listed == [*judging, "--json", *pictures, "--help", "--version"]


def test_version():
    result = phasediff("--version")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.fullmatch(r"phasediff \d+\.\d+\.\d+\n", result.stdout)


@pytest.mark.parametrize("arguments", [[EAGER, REPLAY], ["--json", EAGER, REPLAY], ["--help"]])
def test_full_stdout_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [PHASEDIFF, *arguments], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert result.returncode == 2
    assert result.stderr == (
        "phasediff: cannot write to standard output: No space left on device; send it elsewhere\n"
    )


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent.json", f"cannot read absent.json: No such file or directory; {GIVE_OUTPUT}"),
        (VALUES, "replay.json.values is a values file; give the report that lies beside it"),
        ("/dev/zero", f"/dev/zero {FOREIGN}"),
        (
            os.fsdecode(b"a\n\x1b[2J\xff"),
            f"cannot read a\\x0a\\x1b[2J\\xff: No such file or directory; {GIVE_OUTPUT}",
        ),
    ],
)
def test_path_of_no_report(path, message):
    assert_refused([EAGER, path], message)
    assert_refused([path, REPLAY], message)


def test_unreadable_report():
    REPLAY.chmod(0)
    # In a user namespace of its own, root is bound by a file's mode like anyone else.
    confine = ["unshare", "--user"] if os.access(REPLAY, os.R_OK) else []
    if subprocess.run([*confine, "test", "-x", PHASEDIFF], check=False).returncode != 0:
        pytest.skip("root reads every file, and cannot give that up here")
    command = [*confine, PHASEDIFF, EAGER, REPLAY]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == (
        "phasediff: cannot read replay.json: Permission denied; "
        "a report is readable by its owner alone\n"
    )


CONTENTS = {
    "empty": (lambda _: b"", f"is empty; {RECORD_ONE}"),
    "blank": (lambda _: b" \r\n", f"is empty; {RECORD_ONE}"),
    "text": (lambda _: b"token 17\n", FOREIGN),
    "array": (lambda report: b"[" + report + b"]", FOREIGN),
    "trace": (lambda _: b'{"traceEvents": [{"name": "phaseshim-report"}]}', FOREIGN),
    "deep": (lambda _: b'{"phaseshim-report":' + b"[" * 100_000, FOREIGN),
    "program": (lambda _: PHASEDIFF.read_bytes(), FOREIGN),
    "packed-text": (lambda _: gzip.compress(b"token 17\n"), FOREIGN),
    "xz": (lzma.compress, "is compressed with xz; unpack it, since only gzip and zstd are read"),
    "utf-32": (lambda report: report.decode().encode("utf-32"), "is UTF-32; convert it to UTF-8"),
    **{
        name: (lambda report, to=name: report.decode().encode(to), "is UTF-16; convert it to UTF-8")
        for name in ("utf-16", "utf-16-le", "utf-16-be")
    },
    "header": (lambda report: report[:70], "is cut off inside its header; record it again"),
}


@pytest.mark.parametrize(("rewrite", "message"), CONTENTS.values(), ids=CONTENTS)
def test_file_that_is_no_report(rewrite, message):
    REPLAY.write_bytes(rewrite(REPLAY.read_bytes()))
    assert_refused([EAGER, REPLAY], f"replay.json {message}")


def test_newer_schema_is_named_though_its_records_make_no_sense():
    edit_replay('"schema":1', '"schema":2')
    edit_replay('"kind":"upload"', '"kind":7')
    version = phasediff("--version").stdout.strip()
    assert_refused(
        [EAGER, REPLAY],
        f"replay.json has schema 2, and {version} reads up to schema 1; use a newer phasediff",
    )


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('"schema":1', '"schema":"1"', "schema"),
        ('"schema":1', '"schema":0', "schema"),
        ('"state":"done"', '"state":"fine"', "state"),
        ('"id":"e1"', '"id":225', "run"),
        ('"records"', '"rows"', "records"),
    ],
)
def test_damaged_header(old, new, field):
    edit_replay(old, new)
    message = f'replay.json is damaged: its "{field}" is missing or wrong; record it again'
    assert_refused([EAGER, REPLAY], message)


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('{"t":"capture"}', "17", "t"),
        ('"step":2', '"step":0', "step"),
        ('"step":2', '"step":1.5', "step"),
        ('"kind":"upload"', '"kind":"teleport"', "kind"),
        ('"kernel":2', '"kernel":9', "kernel"),
        ('"bytes":24,"bounds"', '"bytes":-24,"bounds"', "bytes"),
        ('"at":"7', '"at":"0x7', "at"),
        ('"dtype":"float32"', '"dtype":"float33"', "dtype"),
        ('"shape":[2,3]', '"shape":[2,0]', "shape"),
        ('"shape":[2,3]', '"shape":[1,1,1,1,1,1,1,2,3]', "shape"),
        ('"in":[0]', '"in":[0,0]', "in"),
        ('"out":[[0,', '"out":[[1,', "out"),
        (",0,24,", ",0,25,", "out"),
        ('"node":1', '"node":2', "node"),
        ('"stream":"1","graph":1', '"stream":"1","graph":2', "graph"),
    ],
)
def test_damaged_record(old, new, field):
    offset = edit_replay(old, new)
    assert_refused(
        [EAGER, REPLAY],
        f'replay.json is damaged: the record at byte {offset} has a bad "{field}"; record it again',
    )


def test_graph_that_lost_a_node():
    edit_replay('"nodes":2', '"nodes":3')
    offset = REPLAY.read_text().index('{"t":"replay"')
    assert_refused(
        [EAGER, REPLAY],
        f'replay.json is damaged: the record at byte {offset} has a bad "graph"; record it again',
    )


@pytest.mark.parametrize(("old", "new"), [('{"t":"capture"}', "oops"), ("\n]}\n", "\n]}\n{}")])
def test_broken_json(old, new):
    offset = REPLAY.read_text().index(old) + (len(old) if old in new else 0)
    edit_replay(old, new)
    message = f"replay.json is damaged at byte {offset}, where it is not JSON; record it again"
    assert_refused([EAGER, REPLAY], message)


def test_values_of_another_run():
    Path("eager.json.values").replace(VALUES)
    assert_refused(
        [EAGER, REPLAY],
        "replay.json.values belongs to another run than replay.json; "
        "keep each report with its values",
    )


@pytest.mark.parametrize("content", [b"", b"PSVALUES", b"something else, and long enough"])
def test_foreign_values(content):
    VALUES.write_bytes(content)
    message = "replay.json.values is not a phaseshim values file; record the run again"
    assert_refused([EAGER, REPLAY], message)
