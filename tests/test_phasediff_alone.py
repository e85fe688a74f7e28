"""One report: replays against the run's own direct passes, and findings only with evidence."""

import contextlib

import pytest

from harness import compare, screen
from harness.synthetic import record_alone, two_layers

pytestmark = pytest.mark.checkout


class Model:
    """Scales its input by a value, and adds one."""

    def __init__(self, run, write_only):
        self.run = run
        self.x, self.hidden, self.y = (run.tensor("float32", 3, typed=False) for _ in range(3))
        if write_only:
            self.hidden.region["write_only"] = True
        self.load([1.5, 2.5, 3.5])

    def load(self, values):
        self.values = values
        self.run.upload(self.x, values)

    def forward(self, scale, graph=False):
        scaled = [scale * value for value in self.values]
        with self.run.graph() if graph else contextlib.nullcontext():
            self.run.kernel("scale", {self.hidden: scaled}, self.x, scalar=scale)
            self.run.kernel("shift", {self.y: [value + 1 for value in scaled]}, self.hidden)


def play(folder, script, write_only=False):
    """In `script`, e2 is a direct pass with scale 2, g2 a replay of that, and x new data."""

    def program(run):
        model = Model(run, write_only)
        for word in script.split():
            if word == "x":
                model.load([value + 1 for value in model.values])
            else:
                model.forward(int(word[1:]), graph=word[0] == "g")

    return record_alone(folder, program)


@pytest.mark.parametrize(
    ("script", "compared"),
    [
        ("e2 g2", 1),
        ("e2 e2 e2 g2 g2 x g2", 2),
        ("g2 x g2 e2", 1),
        ("e2 x g2 x e2 g2 x g2", 1),
        ("e1 e2 g2 g2", 2),
        ("e2 g2 e3 g3 g2 g3", 4),
        ("e2 g2 g2 e3", 2),
        ("e2 g2 e3 e2 g2", 2),
    ],
)
def test_replay_that_gives_the_results_of_a_direct_pass_matches(tmp_path, script, compared):
    answer = compare(play(tmp_path, script))
    assert (answer["verdict"], answer["replays_compared"]) == ("match", compared)
    assert answer["coverage"]["compared"] == 2 * compared
    assert answer["coverage"]["elements"] > 0


def test_text_says_what_was_checked(tmp_path):
    assert screen(play(tmp_path, "e2 g2 x g2")).startswith(
        "match: 1 of 2 replays had the inputs of a direct pass, and gave its results (6 elements)"
    )


@pytest.mark.parametrize(
    ("script", "replay"),
    [
        ("e1 e2 g3 g3", 1),
        ("e1 g2 g2", 1),
        ("e1 e1 g2 g2", 1),
        ("e2 g2 e3 g2", 2),
        ("e2 g2 x g2 e2 x g2 e3 g2", 3),
    ],
)
def test_value_that_moves_on_without_the_graph_is_frozen(tmp_path, script, replay):
    report = play(tmp_path, script)
    (root,) = compare(report)["findings"]
    assert (root["cause"], root["op"], root["replay"]) == ("frozen-scalar", "scale", replay)
    assert "the same run's direct pass" in screen(report)


@pytest.mark.parametrize("script", ["e1 g2", "e1 g2 x g2", "e1 e2 g3", "e1 e2 g3 g3 g4"])
def test_value_that_may_be_meant_to_differ_is_no_finding_and_no_match(tmp_path, script):
    answer = compare(play(tmp_path, script, write_only=True))
    assert answer["verdict"] == "inconclusive"
    assert answer["reason"].startswith("scale gave other results for replay 1 than for a direct")


def test_difference_is_no_match_though_the_rules_held(tmp_path):
    report = play(tmp_path, "e1 g2", write_only=True)
    checker = '{"t":"machine","id":1,"name":"c","source":"checker"},{"t":"armed","machine":1},'
    checker += '{"t":"matched","machine":1,"transition":0},'
    report.write_text(report.read_text().replace('"records":[', '"records":[' + checker))
    answer = compare(report)
    assert (answer["verdict"], answer["machines_checked"]) == ("inconclusive", 1)


@pytest.mark.parametrize(
    ("place", "warm_ups", "reason"),
    [
        ("first", 2, "the direct passes have extra, and replay 1 does not"),
        ("middle", 1, "the direct passes have extra, and replay 1 does not"),
        ("last", 2, "the direct passes have extra, and replay 1 does not"),
        ("last", 1, "copy to host gave other results for replay 1"),
    ],
)
def test_step_that_the_graph_lacks_is_named(tmp_path, place, warm_ups, reason):
    def program(run):
        x, hidden, y = (run.tensor("float32", 1, typed=False) for _ in range(3))

        def forward(extra):
            if extra == "first":
                run.kernel("extra", {hidden: [0.0]})
            run.kernel("scale", {hidden: [3.5]}, x)
            if extra == "middle":
                run.kernel("extra", {hidden: [7.5]})
            run.kernel("shift", {y: [8.5 if extra == "middle" else 4.5]}, hidden)
            if extra == "last":
                run.kernel("extra", {y: [7.5]})

        for _ in range(warm_ups):
            forward(place)
            run.download(y)
        with run.graph():
            forward(None)
        run.download(y)

    answer = compare(record_alone(tmp_path, program))
    assert answer["verdict"] == "inconclusive"
    assert answer["reason"].startswith(reason)


def test_state_updated_in_place_is_another_input(tmp_path):
    def program(run):
        total = run.tensor("float32", 1, typed=False)
        for step in (1, 2, 3, 4):
            with run.graph() if step > 2 else contextlib.nullcontext():
                run.kernel("add", {total: [step * 1.5]}, scalar=min(step, 3))

    answer = compare(record_alone(tmp_path, program))
    assert (answer["verdict"], answer["notes"]) == ("inconclusive", [])


def test_nothing_checked_is_inconclusive(tmp_path):
    answer = compare(record_alone(tmp_path, two_layers))
    assert answer["verdict"] == "inconclusive"
    assert "no replay had the same inputs as a direct pass" in answer["reason"]
    assert "warm up, capture and replay with the same data" in answer["advice"]


def test_gap_prevents_a_match(tmp_path):
    report = play(tmp_path, "e2 g2")
    report.write_text(report.read_text().replace('"done"', '"busy"'))
    assert "still at work" in compare(report)["reason"]
