"""What other work writes at the same time is not blamed, and threads do not spoil the alignment."""

import pytest

from harness import compare, screen
from harness.synthetic import Tensor, record_pair

pytestmark = pytest.mark.checkout


def overlap(run, how, first, second):
    """In the replay run, the two kernels run at the same time."""
    if how == "branches":
        with run.graph(concurrent=True):
            first()
            second()
        for record in run.records:
            if record["t"] == "node":
                record["after"] = []
    else:
        with run.graph():
            run.kernel("begin", {})
        first(clock=run.either([1, 2], [1, 3]), stream="a0")
        second(clock=run.either([3, 4], [2, 4]), stream="b0")


both_ways = pytest.mark.parametrize("how", ["branches", "streams"])


@both_ways
@pytest.mark.parametrize("total", [3.5, 2.25], ids=["correct", "race"])
def test_sum_by_two_writers_is_blamed_on_neither(tmp_path, how, total):
    def program(run):
        shared, out = run.tensor("float32", 1), run.tensor("float32", 1)
        run.upload(shared, [0])
        final = run.either(3.5, total)
        overlap(
            run,
            how,
            lambda **flags: run.kernel("add_a", {shared: [run.either(1.25, 9.75)]}, **flags),
            lambda **flags: run.kernel("add_b", {shared: [final]}, **flags),
        )
        run.kernel("negate", {out: [-final]}, shared)
        run.download(out)

    reports = record_pair(tmp_path, program)
    answer = compare(*reports)
    if total == 3.5:
        assert answer["verdict"] == "match"
        assert "another stream or process may have written" in screen(*reports)
    else:
        (root,) = answer["findings"]
        assert (root["op"], root["uncertain"], root["origin"]["uncertain"]) == (
            "negate",
            False,
            True,
        )
        assert root["cause"] == "race"
        assert "origin      perhaps add_b" in screen(*reports)


def test_ordered_nodes_of_a_graph_with_branches_are_still_blamed(tmp_path):
    def program(run):
        total = run.tensor("float32", 1)
        with run.graph(concurrent=True):
            run.kernel("add_a", {total: [run.either(1.25, 9.75)]})
            run.kernel("between", {})
            run.kernel("add_b", {total: [run.either(3.5, 12.0)]})
        run.download(total)

    (root,) = compare(*record_pair(tmp_path, program))["findings"]
    assert (root["op"], root["uncertain"]) == ("add_a", False)


def test_upload_that_lands_in_a_kernels_window_is_not_its_output(tmp_path):
    def program(run):
        arena, out = run.tensor("float32", 4, typed=False), run.tensor("float32", 1)
        place = {"at": f"{int(arena.region['at'], 16) + 8:x}", "bytes": 8}
        upper = Tensor("float32", {**arena.region, **place}, bytes(8))
        with run.graph():
            run.kernel("fill", {arena: [1.1, 2.1, *run.either([7.7, 8.8], [None, None])]})
        run.upload(upper, [7.7, 8.8], stream="c0")
        run.kernel("pick", {out: [1.1]}, arena)
        run.download(out)

    answer = compare(*record_pair(tmp_path, program))
    assert (answer["verdict"], answer["notes"]) == ("match", [])


def test_flags_that_peers_advance_are_not_blamed(tmp_path):
    def program(run):
        flags, out = run.tensor("int32", 1), run.tensor("float32", 1)
        flags.region["shared"] = True
        with run.graph():
            run.kernel("reduce", {flags: [run.either(2, 5)], out: [run.either(1.5, 2.5)]})
        run.download(out)

    (root,) = compare(*record_pair(tmp_path, program))["findings"]
    assert (root["dtype"], root["eager_value"]) == ("float32", 1.5)


@pytest.mark.parametrize("bug", [False, True])
def test_work_handed_between_threads_is_followed(tmp_path, bug):
    """Eagerly a second thread does each backward pass. A third one is busy with its own work."""

    def program(run):
        x, hidden, gradient, other = (run.tensor("float32", 2) for _ in range(4))

        def unrelated(step):
            run.kernel("forward", {other: [step * 7.7, 1]}, thread=run.either(3, 2))
            run.download(other, thread=run.either(3, 2))

        for step in (1, 2, 3):
            if not run.replaying:
                unrelated(step)
            run.upload(x, [step, 2])
            value = step * (2.2 if bug and run.replaying and step == 2 else 1.1)
            with run.graph():
                run.kernel("forward", {hidden: [value, 1]}, x)
                run.kernel("backward", {gradient: [-value, 1]}, hidden, thread=2)
            run.download(gradient)
        for step in run.either([], [1, 2, 3]):
            unrelated(step)

    answer = compare(*record_pair(tmp_path, program))
    assert answer["coverage"]["unpaired"] == 0
    assert answer["verdict"] == ("diverged" if bug else "match")
    assert [(root["op"], root["replay"]) for root in answer["findings"]] == [("forward", 2)] * bug
