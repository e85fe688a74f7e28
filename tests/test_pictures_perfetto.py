"""--perfetto, read back with Perfetto's own protobuf definitions."""

import collections
import itertools
import json
import math
from dataclasses import dataclass, field

import pytest

from harness import BUILD, compare, phasediff, pictured
from harness.synthetic import record_pair

pytestmark = pytest.mark.checkout


@dataclass
class Event:
    name: str
    begin: int
    end: int | None = None  # An instant has none.
    arguments: dict = field(default_factory=dict)
    flows: list = field(default_factory=list)
    track: int = 0


def read_packets(path):
    # A bundle has neither package, and collects this file all the same.
    from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

    trace = protos.Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "it has fields that Perfetto does not know"
    flags = [packet.sequence_flags for packet in trace.packet]
    assert flags[0] == protos.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    assert set(flags[1:]) == {protos.TracePacket.SEQ_NEEDS_INCREMENTAL_STATE}
    assert {packet.trusted_packet_sequence_id for packet in trace.packet} == {1}
    return trace.packet


def read_event(packet, tables):
    event = packet.track_event
    arguments = {}
    for each in event.debug_annotations:
        kind = each.WhichOneof("value")
        value = getattr(each, kind)
        if kind == "string_value_iid":
            value = tables["debug_annotation_string_values"][value].str.decode()
        arguments[tables["debug_annotation_names"][each.name_iid].name] = value
    name = tables["event_names"][event.name_iid].name
    return Event(name, packet.timestamp, None, arguments, list(event.flow_ids), event.track_uuid)


def timeline(folder, *reports):
    """Gives the events by run and row, having checked that no track's slices overlap."""
    assert phasediff("--perfetto", folder / "out.pftrace", *reports).stderr == ""
    tracks, begun, ended = {}, {}, collections.Counter()
    tables = collections.defaultdict(dict)
    runs = collections.defaultdict(lambda: collections.defaultdict(list))
    for packet in read_packets(folder / "out.pftrace"):
        for table, entries in packet.interned_data.ListFields():
            tables[table.name] |= {entry.iid: entry for entry in entries}
        if packet.HasField("track_descriptor"):
            assert packet.track_descriptor.uuid not in tracks
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            continue
        event = packet.track_event
        track = tracks[event.track_uuid]
        row = runs[tracks[track.parent_uuid].name][track.name]
        assert track.HasField("counter") == (event.type == event.TYPE_COUNTER)
        if event.type == event.TYPE_COUNTER:
            row.append((packet.timestamp, event.double_counter_value))
        elif event.type == event.TYPE_SLICE_END:
            assert packet.timestamp >= begun[track.uuid].begin
            begun.pop(track.uuid).end = ended[track.uuid] = packet.timestamp
        else:
            row.append(read_event(packet, tables))
            if event.type == event.TYPE_SLICE_BEGIN:
                assert track.uuid not in begun
                assert packet.timestamp >= ended[track.uuid]
                begun[track.uuid] = row[-1]
    assert not begun
    return runs


def operations(rows):
    events = (rows[name] for name in rows if name.startswith(("stream", "not timed")))
    return {event.arguments["operation"]: event for event in itertools.chain(*events)}


def names(events):
    return [event.name for event in events]


def test_runs_without_times_say_so_and_line_up(tmp_path):
    def program(run):
        x, y = run.tensor("float32", 2), run.tensor("float32", 2)
        if run.replaying:
            run.kernel("warm_up", {run.tensor("float32", 2): [1, 1]})
        run.upload(x, [1, 2])
        with run.graph():
            run.kernel("scale", {y: run.either([2, 4], [2, 5])}, x)
        run.download(y)

    reports = record_pair(tmp_path, program)
    runs = timeline(tmp_path, *reports)
    assert list(runs) == [
        f"eager (order only, not times): {reports[0]}",
        f"replay (order only, not times): {reports[1]}",
    ]
    eager, replay = map(operations, runs.values())
    assert names(replay.values()) == ["warm_up", "copy to device", "scale", "copy to host"]
    assert [each.begin for each in replay.values()] == [0, 1000, 2000, 3000]
    assert [each.begin for each in eager.values()] == [1000, 2000, 3000]
    comparisons = [each.arguments["comparison"] for each in replay.values()]
    assert comparisons == ["no counterpart", "equal", "differs", "differs"]
    assert (replay[3].arguments["error"], replay[3].arguments["counterpart"]) == (0.25, 2)

    _, rows = runs.values()
    assert [(each.name, each.begin, each.end) for each in rows["graph launches"]] == [
        ("replay 1", 2000, 3000)
    ]
    assert rows["log10 of the error (-12: equal)"] == [(1000, -12), (2000, math.log10(0.25))]
    headline, victim, reader = rows["findings"]
    assert headline.name.startswith("diverged: scale ")
    assert (victim.name, victim.begin) == ("first wrong: scale", 2000)
    assert (reader.name, reader.begin) == ("spread to: copy to host", 3000)
    assert victim.flows == reader.flows != []


def test_times_are_cuptis(gpu, tmp_path):
    example = BUILD / "examples/serve"
    eager = gpu.record(example, "--bug", "--eager", env={"PHASESHIM_CUPTI": "off"}).report
    replay = gpu.record(example, "--bug", env={"PHASESHIM_CUPTI": "timing"}).report
    listed = json.loads(phasediff("list", "--json", replay).stdout)["operations"]
    times = {each["id"]: each["device_time"] for each in listed if each["device_time"]}
    if not times:
        pytest.skip("CUPTI timed nothing")
    runs = timeline(tmp_path, eager, replay)
    assert list(runs) == [
        f"eager (order only, not times): {eager}",
        f"replay (device times): {replay}",
    ]
    _, rows = runs.values()
    first = min(begin for begin, _ in times.values())
    slices = {id_: each for id_, each in operations(rows).items() if each.end is not None}
    assert {id_: [each.begin + first, each.end + first] for id_, each in slices.items()} == times
    points = {each.begin for each in rows["not timed: placed by order"]}
    assert len(points) == len(listed) - len(times) > 0

    root = compare(eager, replay)["findings"][0]
    (victim,) = (each for each in rows["findings"] if each.name.startswith("first wrong"))
    assert victim.begin == slices[root["id"]].begin
    assert "origin: copy to device" in names(rows["findings"])


def test_kernels_that_overlap_get_a_track_each(tmp_path):
    def program(run):
        x = run.tensor("float32", 1)
        for number, (start, end) in enumerate([(100, 500), (200, 700), (500, 600)], 1):
            run.kernel(f"k{number}", {x: [number]}, correlation=number)
            run.records.append({"t": "time", "correlation": number, "start": start, "end": end})
        run.download(x)

    _, rows = timeline(tmp_path, *record_pair(tmp_path, program)).values()
    first, second, third = rows["stream 0x1"]
    assert (second.begin, second.end) == (100, 600)
    assert first.track == third.track != second.track


def test_violations_are_marked(tmp_path):
    _, rows = timeline(tmp_path, *pictured.with_verdict(tmp_path, "hazard")).values()
    scales = [each.begin for each in operations(rows).values() if each.name == "scale"]
    assert [(each.name, each.begin) for each in rows["findings"][1:]] == [
        ("phase violation: scale found stored in kv", begin) for begin in scales[1:]
    ]


def test_hazards_are_marked(tmp_path):
    _, rows = timeline(tmp_path, *pictured.with_freed_memory(tmp_path)).values()
    _, hazard = rows["findings"]
    assert (hazard.name, hazard.arguments["cause"]) == ("hazard: scale", "freed-memory")
    assert hazard.begin == rows["graph launches"][1].begin


def test_one_report_is_one_run(tmp_path):
    report = pictured.with_frozen_scalar(tmp_path)
    ((name, rows),) = timeline(tmp_path, report).items()
    assert name == f"run (order only, not times): {report}"
    assert names(rows["graph launches"]) == ["replay 1", "replay 2"]
    assert rows["findings"][-1].arguments == {"operation": 5, "cause": "frozen-scalar"}


def test_each_rank_has_both_runs(tmp_path):
    runs = timeline(tmp_path, *pictured.with_ranks(tmp_path))
    assert [name.split(" (")[0] for name in runs] == [
        f"rank {rank} on device 0, {run}" for rank in range(3) for run in ("eager", "replay")
    ]


def test_names_stay_text(tmp_path):
    runs = timeline(tmp_path, *pictured.with_hostile_names(tmp_path))
    shown = pictured.SPELLED + "\uffff"
    for name, rows in runs.items():
        assert f"/{shown}/" in name
        assert set(names(rows["ranges"])) == {shown}
        assert operations(rows)[2].arguments["name"] == shown
