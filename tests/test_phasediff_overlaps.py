"""Graphs that ran at the same time are a hazard if, and only if, they write the same memory."""

import pytest

from harness import compare, screen
from harness.synthetic import Tensor, record_alone

pytestmark = pytest.mark.checkout

OVERLAPPING, APART = ([1, 3], [2, 4]), ([1, 2], [3, 4])


def launch_both(run, first, second, clocks=OVERLAPPING, **second_launch):
    with run.graph({"clock": clocks[0], "stream": "a0"}):
        first()
    with run.graph({"clock": clocks[1], "stream": "b0", **second_launch}):
        second()


def shared_scratch(run, clocks=OVERLAPPING, **second_launch):
    scratch, weights = run.tensor("float32", 4), run.tensor("float32", 4)
    launch_both(
        run,
        lambda: run.kernel("draft", {scratch: [1.1, 2.1, 3.1, 4.1]}, weights),
        lambda: run.kernel("verify", {scratch: [None, None, 7.3, 8.3]}, weights),
        clocks,
        **second_launch,
    )
    return scratch


def violations(folder, program):
    return compare(record_alone(folder, program))["violations"]


def test_overlap_names_both_writers_and_the_bytes(tmp_path):
    places = []
    report = record_alone(tmp_path, lambda run: places.append(shared_scratch(run).region["at"]))
    (finding,) = compare(report)["findings"]
    expected = {"cause": "phase-violation", "machine": "graph overlap", "op": "verify", "replay": 2}
    expected |= {"expected": ["idle"], "actual": "running", "bytes": 8}
    expected["at"] = f"{int(places[0], 16) + 8:x}"
    assert {name: finding[name] for name in expected} == expected
    assert (finding["origin"]["op"], finding["origin"]["replay"]) == ("draft", 1)
    assert screen(report).startswith("hazard: verify raced with another graph in replay 2")


@pytest.mark.parametrize("options", [{"clocks": APART}, {"context": 2}])
def test_launches_apart_or_on_other_clocks_are_fine(tmp_path, options):
    assert violations(tmp_path, lambda run: shared_scratch(run, **options)) == 0


@pytest.mark.parametrize("node_type", [7, 3], ids=["event", "host"])
def test_graph_that_ends_in_a_signal_is_only_a_note(tmp_path, node_type):
    def program(run):
        shared_scratch(run)
        first = next(at for at, record in enumerate(run.records) if record["t"] == "node")
        run.records[first - 1]["nodes"] += 1
        run.records.insert(first + 1, {"t": "node", "after": [0], "type": node_type})

    answer = compare(record_alone(tmp_path, program))
    assert answer["findings"] == []
    assert "replays 1 and 2 overlapped" in answer["notes"][0]


@pytest.mark.parametrize("own", [[], [1.1, 2.1]], ids=["reads-it", "writes-the-other-half"])
def test_seeing_the_other_graphs_write_is_no_write(tmp_path, own):
    def program(run):
        buffer = run.tensor("float32", 4)
        copy = Tensor(buffer.dtype, buffer.region, buffer.data)
        launch_both(
            run,
            lambda: run.kernel("first", {buffer: [*(own or [None, None]), 7.3, 8.3]}),
            lambda: run.kernel("second", {copy: [None, None, 7.3, 8.3]}),
        )

    assert violations(tmp_path, program) == 0


def test_neighbours_in_one_allocation_are_fine(tmp_path):
    def program(run):
        arena = run.tensor("float32", 8, typed=False)
        region = {**arena.region, "at": f"{int(arena.region['at'], 16) + 16:x}", "bytes": 16}
        upper = Tensor("float32", region, bytes(16))
        launch_both(
            run,
            lambda: run.kernel("lower", {arena: [1.1] * 8}),
            lambda: run.kernel("upper", {upper: [2.7] * 4}),
        )

    assert violations(tmp_path, program) == 0


def test_rows_that_an_index_picks_are_judged_by_these_launches(tmp_path):
    def program(run):
        cache = run.tensor("float32", 3)
        for rows, clocks in (((0, 0), APART), ((1, 2), ([5, 7], [6, 8]))):
            launch_both(
                run,
                lambda rows=rows: run.kernel("a", {cache: [None] * rows[0] + [1.1]}),
                lambda rows=rows: run.kernel("b", {cache: [None] * rows[1] + [2.7]}),
                clocks,
            )

    assert violations(tmp_path, program) == 0


def test_write_seen_in_an_earlier_launch_counts_for_an_unprobed_one(tmp_path):
    def program(run):
        shared_scratch(run, APART)
        for graph, clock in ((1, [5, 7]), (2, [6, 8])):
            run.records.append({"t": "replay", "step": 1, "stream": "1", "graph": graph})
            run.records[-1]["clock"] = clock

    assert violations(tmp_path, program) == 1


@pytest.mark.parametrize(("owner", "count"), [(99, 1), (1, 0)], ids=["reused", "handed-over"])
def test_pool_counts_without_probes_unless_it_is_one_tensor(tmp_path, owner, count):
    def program(run):
        first = run.tensor("float32", 4)
        first.region["captured"] = True
        second = Tensor("float32", {**first.region, "owner": owner}, first.data)
        launch_both(run, lambda: run.kernel("a", {}, first), lambda: run.kernel("b", {}, second))
        run.records[:] = [record for record in run.records if record["t"] != "ran"]

    assert violations(tmp_path, program) == count


def test_all_overlaps_are_counted_and_a_hundred_kept(tmp_path):
    def program(run):
        shared_scratch(run, APART)
        replay = {"t": "replay", "step": 1, "stream": "1"}
        run.records.append({**replay, "graph": 1, "clock": [5, 10**6]})
        run.records += [{**replay, "graph": 2, "clock": [n, n + 1]} for n in range(6, 40006, 2)]

    answer = compare(record_alone(tmp_path, program))
    assert answer["violations"] == 20000
    assert [finding["replay"] for finding in answer["findings"]] == list(range(4, 104))


def test_proven_clash_stands_for_later_overlaps_in_either_order(tmp_path):
    def program(run):
        shared_scratch(run)
        replay = {"t": "replay", "step": 1, "stream": "1"}
        run.records += [
            {**replay, "graph": 2, "clock": [5, 7]},
            {**replay, "graph": 1, "clock": [6, 8]},
        ]

    findings = compare(record_alone(tmp_path, program))["findings"]
    assert [(each["op"], each["replay"]) for each in findings] == [("verify", 2), ("draft", 4)]
