"""Reports that were saved again, moved or given in another order get the same verdict."""

import functools
import json
import shutil

import pytest

from harness import compare, phasediff
from harness.resaving import FORMS, PACKINGS, resave
from harness.synthetic import record_pair, two_layers, values_of

pytestmark = pytest.mark.checkout


@pytest.fixture(params=[False, True], ids=["correct", "bug"])
def reports(request, tmp_path):
    program = functools.partial(two_layers, bug=request.param, name="größe(float*)")
    pair = record_pair(tmp_path, program)
    assert compare(*pair)["verdict"] == ("diverged" if request.param else "match")
    return pair


@pytest.mark.parametrize("form", FORMS)
def test_saved_again(reports, form):
    expected, listing = compare(*reports), phasediff("show", reports[1], "2", "--json")
    reports = [resave(report, form) for report in reports]
    assert compare(*reports) == expected
    assert phasediff("show", reports[1], "2", "--json").stdout == listing.stdout != ""


def test_newer_fields_are_skipped(reports):
    expected = compare(*reports)
    report = json.loads(reports[1].read_text())
    records = [{**record, "later": [1]} for record in report["records"]]
    reports[1].write_text(json.dumps({"later": {}, **report, "records": records}))
    assert compare(*reports) == expected


@pytest.mark.parametrize("form", PACKINGS)
def test_compressed_values(reports, form):
    expected = compare(*reports)
    for report in reports:
        resave(values_of(report), form)
    assert compare(*reports) == expected
    assert compare(resave(reports[0], "gzip"), resave(reports[1], "zstd")) == expected


def test_compressed_pair_beside_a_later_run(reports):
    expected, packed = compare(*reports), resave(reports[1], "gzip")
    resave(values_of(reports[1]), "gzip")
    shutil.copy(values_of(reports[0]), values_of(reports[1]))
    assert compare(reports[0], packed) == expected


@pytest.mark.parametrize("form", ["gzip", "zstd"])
@pytest.mark.parametrize("of", [lambda report: report, values_of], ids=["report", "values"])
def test_compressed_file_that_is_cut_never_matches(reports, form, of):
    packed = resave(of(reports[1]), form).rename(of(reports[1]))
    whole = packed.read_bytes()
    # Values that lack only their trailer are all there, and each blob has a checksum.
    for length in (2, 4, 12, len(whole) // 2, len(whole) - (20 if of is values_of else 1)):
        packed.write_bytes(whole[:length])
        result = phasediff(*reports)
        assert result.returncode in (1, 2), length
        assert result.returncode == 2 or "größe" in result.stdout, length


@pytest.mark.parametrize("of", [lambda report: report, values_of], ids=["report", "values"])
def test_compressed_file_with_a_wrong_checksum_is_refused(reports, of):
    packed = resave(of(reports[1]), "gzip-under-its-old-name")
    whole = packed.read_bytes()
    packed.write_bytes(whole[:-8] + bytes(4) + whole[-4:])
    result = phasediff(*reports)
    assert (result.returncode, result.stdout) == (2, "")
    assert str(packed) in result.stderr
    assert "its gzip data is damaged: incorrect data check; copy it again" in result.stderr


@pytest.mark.parametrize("of", [lambda report: report, values_of], ids=["report", "values"])
def test_a_zstd_window_that_is_too_large_is_to_be_unpacked_first(reports, of):
    path = of(reports[1])
    data = path.read_bytes()
    # The header that `zstd --long=31` writes to a pipe, and one raw block.
    path.write_bytes(
        bytes.fromhex("28b52ffd00a8") + (len(data) << 3 | 1).to_bytes(3, "little") + data
    )
    result = phasediff(*reports)
    assert result.returncode == 2
    assert "needs a window of more than 128 MiB" in result.stderr
    assert result.stderr.endswith("unpack it first\n")


def test_values_that_cannot_be_unpacked_say_where(reports, tmp_path, monkeypatch):
    resave(values_of(reports[1]), "zstd")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert f"cannot be unpacked into {tmp_path}/absent: No such file" in phasediff(*reports).stderr


def in_folders(reports):
    folders = [report.with_suffix("") for report in reports]
    for report, folder in zip(reports, folders, strict=True):
        folder.mkdir()
        report.rename(folder / "rank-0.json")
        values_of(report).rename(folder / "rank-0.json.values")
    return folders


@pytest.mark.parametrize("originals_stay", [False, True])
def test_compressed_folders(reports, originals_stay):
    folders = in_folders(reports)
    expected = json.dumps(compare(*folders))
    for path in [path for folder in folders for path in folder.iterdir()]:
        original = path.read_bytes()
        resave(path, "zstd")
        if originals_stay:
            path.write_bytes(original)
    assert json.dumps(compare(*folders)).replace(".json.zst", ".json") == expected


def test_a_rank_in_utf_16_is_not_left_out(reports):
    folders = in_folders(reports)
    rank = folders[1] / "rank-1.json"
    rank.write_text((folders[1] / "rank-0.json").read_text(), encoding="utf-16")
    assert phasediff(*folders).stderr == f"phasediff: {rank} is UTF-16; convert it to UTF-8\n"


def test_a_picture_does_not_overwrite_a_compressed_recording(reports):
    values, report = resave(values_of(reports[1]), "gzip"), resave(reports[1], "gzip")
    for target in values, report:
        assert "would overwrite a recording" in phasediff("--html", target, reports[0]).stderr


def test_moved_with_their_values(reports, tmp_path):
    expected = compare(*reports)
    folder = tmp_path / "résultats du 1er août"
    folder.mkdir()
    moved = [folder / "sans graphe (copie).txt", folder / "rejoué"]
    for old, new in zip(reports, moved, strict=True):
        old.rename(new)
        values_of(old).rename(values_of(new))
    assert compare(*moved) == expected


def test_given_through_a_link(reports, tmp_path):
    link = tmp_path / "latest.json"
    link.symlink_to(reports[1])
    assert compare(reports[0], link) == compare(*reports)


def test_values_are_not_followed_out_of_their_reports_folder(reports, tmp_path):
    expected, values, store = compare(*reports), values_of(reports[1]), tmp_path / "store"
    store.mkdir()
    values.symlink_to(values.rename(store / "a"))
    result = phasediff(*reports)
    assert result.returncode == 2
    assert f"{values} is a symbolic link that leaves" in result.stderr
    reports[1].symlink_to(reports[1].rename(store / "b"))
    assert compare(*reports) == expected


def test_given_in_the_other_order(reports):
    note = f"only {reports[1]} launches graphs, so it was taken as the replay run"
    assert compare(*reversed(reports)) == {**compare(*reports), "notes": [note]}


@pytest.mark.parametrize("side", [0, 1], ids=["eager", "replay"])
def test_same_report_twice_is_pointed_out(reports, side):
    answer = compare(reports[side], reports[side])
    assert answer["findings"] == []
    assert "both reports are of the same run" in answer["notes"]
