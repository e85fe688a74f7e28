"""A recording with something missing is never a match, and a bug before the gap still stands."""

import random
import re
import struct

import pytest

from harness import compare, phasediff
from harness.synthetic import record_pair, two_layers, values_of
from harness.values import BLOB_HEADER, FILE_HEADER

pytestmark = pytest.mark.checkout

either_run = pytest.mark.parametrize("side", [0, 1], ids=["eager", "replay"])


def buggy(run):
    two_layers(run, bug=True)


def nearly_equal(run):
    """Its hashes differ, so its values have to be read."""
    out = run.tensor("float32", 4)
    with run.graph():
        run.kernel("fill", {out: [1, 2, 3, run.either(4, 4.000001)]})
    run.download(out)


def reason_for(reports):
    answer = compare(*reports)
    assert answer["verdict"] == "inconclusive", answer
    assert answer["advice"]
    return answer["reason"]


def last_step(run):
    return [record for record in run.records if record.get("step") == 3]


GAPS = {
    "busy": (
        lambda run: setattr(run, "state", "busy"),
        "{} is incomplete: the program was still at work after step 3",
    ),
    "lost": (
        lambda run: setattr(run, "state", "lost"),
        "{} is incomplete: recording stopped in step 3",
    ),
    "gap": (
        lambda run: run.records.append({"t": "gap", "reason": "the disk is full"}),
        "{} is incomplete: the disk is full",
    ),
    "unknown-record": (
        lambda run: run.records.append({"t": "gpa"}),
        "{} is incomplete: the record at byte",
    ),
    "dropped": (
        lambda run: last_step(run)[1].update(dropped=True),
        "{} dropped the probes of 1 launch",
    ),
    "unfinished": (
        lambda run: last_step(run)[1].update(unfinished=True),
        "in {}, work of step 3 never finished",
    ),
}


@either_run
@pytest.mark.parametrize(("spoil", "reason"), GAPS.values(), ids=GAPS)
def test_gap_prevents_a_match_but_not_a_finding(tmp_path, side, spoil, reason):
    def record(bug):
        def program(run):
            two_layers(run, bug=bug)
            if run.replaying == side:
                spoil(run)

        return record_pair(tmp_path, program)

    reports = record(bug=False)
    assert reason_for(reports).startswith(reason.format(reports[side]))
    assert compare(*record(bug=True))["findings"][0]["replay"] == 2


def test_idle_server_is_complete(tmp_path):
    def program(run):
        two_layers(run)
        run.state = "idle"

    assert compare(*record_pair(tmp_path, program))["verdict"] == "match"


@either_run
def test_report_cut_at_any_record_or_byte_has_no_verdict(tmp_path, side):
    reports = record_pair(tmp_path, two_layers)
    whole = reports[side].read_bytes().rstrip()
    line_ends = [match.start() for match in re.finditer(b"\n", whole)]
    cuts = {end + shift for end in line_ends for shift in (-1, 1)}
    for length in sorted(cuts | set(random.Random(1).sample(range(len(whole)), 40))):
        reports[side].write_bytes(whole[:length])
        if length > line_ends[1]:
            assert reason_for(reports).startswith(f"{reports[side]} is cut off in step"), length
        else:
            assert phasediff(*reports).returncode == 2, length


@either_run
def test_divergence_before_a_cut_stands(tmp_path, side):
    reports = record_pair(tmp_path, buggy)
    whole = reports[side].read_text()
    reports[side].write_text(whole[: whole.index('"step":3')])
    root = compare(*reports)["findings"][0]
    assert (root["op"], root["replay"]) == ("scale(float*)", 2)


def test_report_that_a_crash_left_padded_with_zeros_is_cut(tmp_path):
    reports = record_pair(tmp_path, two_layers)
    reports[1].write_bytes(reports[1].read_bytes()[:-100] + bytes(4096))
    assert "is cut off in step 3" in reason_for(reports)


def without_values(folder, side, program):
    """Gives the reports, and how phasediff says what they lack."""
    reports = record_pair(folder, program)
    values = values_of(reports[side])
    values.unlink()
    return reports, f"the values are missing (cannot read {values}: No such file or directory)"


def unchanged_by_its_replay(run):
    out = run.tensor("float32", 2, typed=False)
    if run.replaying:
        run.kernel("fill", {out: [1, 2]})
    with run.graph():
        run.kernel("fill", {out: [1, 2]})
    run.download(out)


def stale_where_the_host_does_not_look(run):
    """The replay's second launch leaves its output as it was, and so has no hash."""
    hidden, token = run.tensor("float32", 2), run.tensor("int32", 1)
    for step in (1, 2):
        with run.graph():
            run.kernel("fill", {hidden: [run.either(step, 1), 9]})
            run.kernel("argmax", {token: [step]}, hidden)
        run.download(token)


def padded(run, last=2):
    out = run.tensor("float32", run.either(2, 4))
    with run.graph():
        run.kernel("fill", {out: [1, run.either(2, last)]})
    run.download(out, 2)


@either_run
@pytest.mark.parametrize("program", [two_layers, unchanged_by_its_replay])
def test_without_values_equal_hashes_match_and_the_cost_is_said(tmp_path, side, program):
    compared = compare(*record_pair(tmp_path, program))["coverage"]["compared"]
    reports, lack = without_values(tmp_path, side, program)
    answer = compare(*reports)
    assert (answer["verdict"], answer["coverage"]["compared"]) == ("match", compared)
    assert answer["notes"] == [
        f"{lack}, so outputs were judged by their digests in the report; "
        "inputs, arguments, NaNs and infinities were not checked"
    ]


@either_run
@pytest.mark.parametrize(
    ("program", "doubt", "first"),
    [
        (buggy, "rounding: 3 of 12 outputs differ", "scale in step 2"),
        (nearly_equal, "rounding: 2 of 2 outputs differ", "fill in step 1"),
        (stale_where_the_host_does_not_look, "rounding: 1 of 6 outputs differ", "fill in step 2"),
        (padded, "padding: 1 of 2 outputs have another size or no hash", "fill in step 1"),
        (
            lambda run: padded(run, last=3),
            "rounding: 1 of 2 outputs differ",
            "copy to host in step 1; 1 more have another size or no hash",
        ),
    ],
)
def test_without_values_the_first_unequal_output_is_named(tmp_path, side, program, doubt, first):
    reports, lack = without_values(tmp_path, side, program)
    assert reason_for(reports) == (
        f"{lack}, and hashes cannot tell a bug from {doubt}, the first being that of {first}"
    )


@either_run
@pytest.mark.parametrize("program", [two_layers, nearly_equal])
def test_cut_values(tmp_path, side, program):
    reports = record_pair(tmp_path, program)
    values = values_of(reports[side])
    whole = values.read_bytes()
    for length in (len(whole) - 1, len(whole) // 2, FILE_HEADER.size):
        values.write_bytes(whole[:length])
        assert re.match(f"{re.escape(str(reports[side]))}.* cut short$", reason_for(reports)), (
            length
        )


@either_run
def test_cut_values_never_shift_the_blame(tmp_path, side):
    reports = record_pair(tmp_path, buggy)
    values = values_of(reports[side])
    whole, outcomes = values.read_bytes(), set()
    for length in range(FILE_HEADER.size, len(whole), BLOB_HEADER.size):
        values.write_bytes(whole[:length])
        answer = compare(*reports)
        outcomes.add((answer["verdict"], *(root["op"] for root in answer["findings"])))
    assert outcomes == {("inconclusive",), ("diverged", "scale(float*)")}


@either_run
def test_damaged_values_of_the_root_never_shift_the_blame(tmp_path, side):
    reports = record_pair(tmp_path, buggy)
    values = values_of(reports[side])
    wrong_element = struct.pack("<3f", 46, (48, 60)[side], 50)
    values.write_bytes(values.read_bytes().replace(wrong_element, bytes(12)))
    answer = compare(*reports)
    assert answer["verdict"] != "match"
    assert [root["op"] for root in answer["findings"]] in ([], ["scale(float*)"])


@either_run
def test_any_damaged_byte_of_a_blob_that_is_read(tmp_path, side):
    reports = record_pair(tmp_path, nearly_equal)
    assert compare(*reports)["verdict"] == "match"
    values = values_of(reports[side])
    whole = values.read_bytes()
    blob = len(whole) - 16 - BLOB_HEADER.size
    # The other fields describe digests, which this blob does not hold.
    for offset in (*range(20), 28, 30, *range(BLOB_HEADER.size, BLOB_HEADER.size + 16)):
        damaged = bytearray(whole)
        damaged[blob + offset] ^= 0x40
        values.write_bytes(damaged)
        assert reason_for(reports) == f"{values} is damaged or cut short", offset


def test_blob_that_claims_gigabytes_is_damaged(tmp_path):
    reports = record_pair(tmp_path, nearly_equal)
    size = 2**32 - 4
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", size) + b"\x01\0\0"
    values = values_of(reports[1])
    kept = values.read_bytes()[: -16 - BLOB_HEADER.size]
    values.write_bytes(kept + BLOB_HEADER.pack(0, size, len(frame), 0, 0, 1, 0, 1) + frame)
    reports[1].write_text(reports[1].read_text().replace('"bytes":16', f'"bytes":{size}'))
    assert reason_for(reports) == f"{values} is damaged or cut short"
