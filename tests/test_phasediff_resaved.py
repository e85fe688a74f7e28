"""Reports that were saved again, moved or given in another order get the same verdict."""

import functools
import json

import pytest

from harness import compare, phasediff
from harness.synthetic import record_pair, two_layers, values_of

pytestmark = pytest.mark.checkout


@pytest.fixture(params=[False, True], ids=["correct", "bug"])
def reports(request, tmp_path):
    program = functools.partial(two_layers, bug=request.param, name="größe(float*)")
    pair = record_pair(tmp_path, program)
    assert compare(*pair)["verdict"] == ("diverged" if request.param else "match")
    return pair


def with_additions(text):
    report = json.loads(text)
    records = [{**record, "later": [1]} for record in report["records"]]
    return json.dumps({"later": {}, **report, "records": records})


REWRITES = {
    "indented": lambda text: json.dumps(json.loads(text), indent="\t"),
    "one-line": lambda text: text.replace("\n", ""),
    "key-sorted": lambda text: json.dumps(json.loads(text), sort_keys=True),
    "numbers-as-floats": lambda text: json.dumps(json.loads(text, parse_int=float)),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank-lines": lambda text: "\n\n" + text.replace("\n", " \n\n"),
    "newer-fields": with_additions,
}


@pytest.mark.parametrize("rewrite", REWRITES.values(), ids=REWRITES)
def test_saved_again(reports, rewrite):
    expected = compare(*reports)
    for report in reports:
        report.write_bytes(rewrite(report.read_bytes().decode()).encode())
    assert compare(*reports) == expected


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
