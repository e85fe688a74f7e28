"""--junit, and what holds for the files of all three options."""

import os
import resource
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from harness import PHASEDIFF, phasediff, pictured
from harness.reports import EXIT_STATUS
from harness.synthetic import values_of

pytestmark = pytest.mark.checkout
every_option = pytest.mark.parametrize("option", ["--html", "--perfetto", "--junit"])


@pytest.fixture
def reports(tmp_path):
    return pictured.with_verdict(tmp_path, "diverged")


def junit(folder, *reports):
    result = phasediff("--junit", folder / "out.xml", *reports)
    return result, ElementTree.parse(folder / "out.xml").getroot()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(*arguments, cwd=None):
    result = phasediff(*arguments, cwd=cwd)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    ("verdict", "element"),
    [
        ("match", "system-out"),
        ("diverged", "failure"),
        ("hazard", "failure"),
        ("inconclusive", "error"),
    ],
)
def test_junit_has_the_verdict(tmp_path, verdict, element):
    reports = pictured.with_verdict(tmp_path, verdict)
    result, suites = junit(tmp_path, *reports)
    assert result.returncode == EXIT_STATUS[verdict]
    ((said,),) = cases = suites.findall("testsuite/testcase")
    assert (cases[0].get("name"), said.tag, said.text) == (str(reports[1]), element, result.stdout)
    counts = {"tests": 1, "failures": element == "failure", "errors": element == "error"}
    for counted in (suites, suites[0]):
        assert {name: int(counted.get(name)) for name in counts} == counts
    if verdict != "match":
        assert said.get("type") == verdict
        assert " ".join(result.stdout.split()).startswith(said.get("message"))


def test_junit_has_a_case_for_each_rank(tmp_path):
    _, suites = junit(tmp_path, *pictured.with_ranks(tmp_path))
    assert [(case.get("name"), case[0].tag) for case in suites.iter("testcase")] == [
        ("rank 1 on device 0", "failure"),
        ("rank 0 on device 0", "system-out"),
        ("rank 2 on device 0", "system-out"),
    ]


def test_names_stay_text_in_junit(tmp_path):
    _, suites = junit(tmp_path, *pictured.with_hostile_names(tmp_path))
    (case,) = suites.iter("testcase")
    assert case.get("name") == rf"{tmp_path}/{pictured.SPELLED}\xef\xbf\xbf/replay.json"
    assert [element.tag for element in case.iter()] == ["testcase", "failure"]
    assert "</script><img src=x" in case[0].text


def test_junit_of_an_earlier_pass_does_not_outlive_a_bad_report(tmp_path):
    eager, replay = pictured.with_verdict(tmp_path, "match")
    assert junit(tmp_path, eager, replay)[1].get("errors") == "0"
    replay.unlink()
    result, suites = junit(tmp_path, eager, replay)
    assert (result.returncode, suites.get("errors")) == (2, "1")
    assert result.stderr == f"phasediff: {suites.find('.//error').get('message')}\n"


def test_all_three_at_once_change_neither_each_other_nor_the_verdict(tmp_path, reports):
    options = {f"--{name}": tmp_path / name for name in ("html", "perfetto", "junit")}
    alone = {}
    for option, path in options.items():
        phasediff(option, path, *reports)
        alone[path] = path.read_bytes()
        path.write_text("old")
    before = set(tmp_path.iterdir())
    result = phasediff(
        "--json", *(f"{option}={path}" for option, path in options.items()), *reports
    )
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout == phasediff("--json", *reports).stdout
    assert {path: path.read_bytes() for path in alone} == alone
    assert set(tmp_path.iterdir()) == before


@every_option
@pytest.mark.parametrize("way", ["name", "values", "dots", "link", "hard link", "damaged"])
def test_input_is_never_overwritten(tmp_path, reports, option, way):
    eager, replay = reports
    (tmp_path / "link").symlink_to(replay)
    os.link(eager, tmp_path / "hard link")
    if way == "damaged":
        eager.write_text("")
    paths = {"name": replay, "values": values_of(eager), "damaged": eager}
    path = paths.get(way, f"../{tmp_path.name}/./eager.json" if way == "dots" else way)
    before = contents(tmp_path)
    assert refusal(option, path, *reports, cwd=tmp_path) == (
        f"phasediff: {option} cannot write {path}: that would overwrite a recording; "
        "name another file\n"
    )
    assert contents(tmp_path) == before


def test_report_is_kept_when_the_outputs_name_was_forgotten(reports):
    assert "would overwrite a recording" in refusal("--html", *reports)


@pytest.mark.parametrize("name", ["rank-2.json", "rank-0.json.values"])
def test_file_of_an_input_folder_is_never_overwritten(tmp_path, name):
    folders = pictured.with_ranks(tmp_path)
    assert "would overwrite a recording" in refusal("--junit", folders[0] / name, *folders)


def test_two_outputs_cannot_share_a_file(tmp_path, reports):
    message = refusal("--html", "out", "--junit", "./out", *reports, cwd=tmp_path)
    assert "--junit cannot write ./out: --html writes there too" in message
    assert not (tmp_path / "out").exists()


@every_option
@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("missing/out", "its folder does not exist"),
        (".", "it is a folder; name a file"),
        ("eager.json/out", "Not a directory"),
    ],
)
def test_bad_path_is_refused_before_the_comparison(tmp_path, reports, option, path, reason):
    message = refusal(option, path, *reports, cwd=tmp_path)
    assert message == f"phasediff: {option} cannot write {path}: {reason}\n"


def test_full_disk_fails_a_match_and_spares_the_other_outputs(tmp_path):
    reports = pictured.with_verdict(tmp_path, "match")
    result = phasediff("--html", "/dev/full", "--junit", tmp_path / "out.xml", *reports)
    assert (result.returncode, result.stdout[:6]) == (2, "match:")
    assert result.stderr == "phasediff: --html cannot write /dev/full: No space left on device\n"
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("tests") == "1"


def test_write_that_fails_halfway_keeps_the_old_file(tmp_path, reports):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    (tmp_path / "page.html").write_text("old")
    before = contents(tmp_path)
    command = [PHASEDIFF, "--html", tmp_path / "page.html", *reports]
    result = subprocess.run(
        command, preexec_fn=limit_files, capture_output=True, text=True, check=False
    )
    assert result.returncode == 2
    assert result.stderr.endswith("page.html: File too large\n")
    assert contents(tmp_path) == before


def test_link_is_not_written_through(tmp_path, reports):
    (tmp_path / "target").write_text("old")
    (tmp_path / "link").symlink_to("target")
    assert "it is a symbolic link" in phasediff("--junit", tmp_path / "link", *reports).stderr
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_text() == "old"
