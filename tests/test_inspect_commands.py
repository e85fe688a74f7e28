"""phasediff list, show, dump and map, on small imagined programs."""

import json
import math
import random
import shutil
import subprocess

import numpy
import pytest

from harness import BUILD, PHASEDIFF, phasediff
from harness.inspecting import dumped, json_of, listed, refusal, text_of
from harness.mutation import mutate
from harness.synthetic import record_alone, record_pair, two_layers, values_of

pytestmark = pytest.mark.checkout

COMMANDS = ["list", "show", "dump", "map"]


@pytest.fixture
def reports(tmp_path):
    """Each step is an upload, scale, shift and a download. Scale is wrong in step 2: id 6."""
    return record_pair(tmp_path, lambda run: two_layers(run, bug=True))


def ids(operations):
    return [op["id"] for op in operations]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], list(range(1, 13))),
        (["--step", "2"], [5, 6, 7, 8]),
        (["--step", "2-"], list(range(5, 13))),
        (["--replay", "1-2"], [2, 3, 6, 7]),
        (["--graph", "1", "--step", "3"], [10, 11]),
        (["--kernel", "*hif*"], [3, 7, 11]),
        (["--kernel", "scale"], [2, 6, 10]),
        (["--kernel", "scale(float*)|copy to host", "--step=1"], [2, 4]),
        (["--kind", "upload"], [1, 5, 9]),
        (["--kind", "upload", "--replay", "1"], []),
    ],
)
def test_list_filters_operations(reports, filters, expected):
    assert ids(listed(reports[1], *filters)) == expected
    rows = text_of("list", reports[1], *filters).splitlines()[1:]
    assert [int(row.split()[0]) for row in rows] == expected


def test_list_says_what_each_operation_is(reports):
    assert text_of("list", reports[1], "--step", 2) == (
        "id  step  replay  graph  node  operation       outputs\n"
        "5   2     -       -      -     copy to device  float32 [2, 3]\n"
        "6   2     2       1      0     scale           float32 [2, 3]\n"
        "7   2     2       1      1     shift           float32 [2, 3]\n"
        "8   2     -       -      -     copy to host    float32 [2, 3]\n"
    )


def test_list_sums_up_steps_and_graphs(reports):
    (step,) = json_of("list", reports[1], "--steps", "--step", 2)["steps"]
    assert step == {"step": 2, "ids": [5, 8], "operations": 4, "probed": 4, "replays": [2, 2]}
    (graph,) = json_of("list", reports[1], "--graphs")["graphs"]
    assert (graph["nodes"], graph["launches"], graph["replays"]) == (2, 3, [1, 3])
    assert text_of("list", reports[1], "--steps").splitlines()[3].split() == [
        "3",
        "9-12",
        "4",
        "4",
        "3",
    ]
    assert text_of("list", reports[0], "--graphs") == "none\n"


def labelled(run):
    run.records += [
        {"t": "range", "id": 1, "name": "decode"},
        {"t": "range", "id": 2, "name": "layers.3", "parent": 1, "module": True},
        {"t": "range", "id": 3, "name": "layers.3.attn", "parent": 2, "module": True},
        {"t": "range", "id": 4, "name": "serving"},
        {"t": "source", "id": 1, "file": "/src/model.py", "line": 88, "function": "forward"},
        {"t": "source", "id": 2, "file": "/lib/libm.so", "function": "ns::decode(int)"},
    ]
    out = run.tensor("float32", 2)
    run.kernel("attend", {out: [1, 2]}, range=3, source=1)
    run.kernel("sample", {out: [3, 4]}, range=1, source=2)
    with run.graph(launch={"range": 4}):
        run.kernel("node", {out: [5, 6]})


def test_ranges_and_sources_are_shown_and_filtered(tmp_path):
    report = record_alone(tmp_path, labelled)
    attend, _, node = listed(report)
    assert (attend["range"], node["range"]) == ("decode/layers.3.attn", "serving")
    assert attend["source"] == {"file": "/src/model.py", "line": 88, "function": "forward"}
    for glob, expected in {"decode": [1, 2], "layers.3": [1], "*.attn": [1], "serv*": [3]}.items():
        assert ids(listed(report, "--range", glob)) == expected
    where = "decode/layers.3.attn, from model.py line 88 in forward"
    assert where in text_of("list", report)
    assert where in text_of("show", report, 1)
    assert "decode, from decode in libm.so" in text_of("show", report, 2)
    assert "the nearest are 'layers.3.attn'" in refusal("list", report, "--range", "layers.3.atn")


def test_show_gives_statistics(tmp_path):
    def program(run):
        out = run.tensor("float32", 2, 3)
        run.kernel("odd", {out: [3, -4, 0, math.nan, math.inf, 5]})

    report = record_alone(tmp_path, program)
    assert json_of("show", report, 1)["operation"]["outputs"][0]["statistics"] == {
        "min": -4,
        "max": 5,
        "mean": 1,
        "rms": math.sqrt(12.5),
        "largest": 5,
        "zeros": 1,
        "nans": 1,
        "infinities": 1,
    }
    assert "min -4, max 5, mean 1, rms 3.536, zero 1, NaN 1, infinite 1" in text_of(
        "show", report, 1
    )


def test_show_puts_two_runs_side_by_side(reports):
    text = text_of("show", *reports, "scale", "--replay", 2)
    assert max(map(len, text.splitlines())) <= 100
    assert "step 2, outside any graph                   step 2, replay 2, graph 1, node 0" in text
    assert (
        "1 of 6 elements differs; relative error 0.25 at index 4 [1, 1]: eager 48, replay 60"
        in (text)
    )
    assert text == text_of("show", *reversed(reports), 6) == text_of("show", *reports, 6, "--eager")

    answer = json_of("show", *reports, 6)
    assert [each["result"] for each in answer["inputs"] + answer["outputs"]] == ["equal", "differ"]
    assert answer["outputs"][0]["index"] == [1, 1]
    assert answer["replay"]["inputs"][0]["writer"] == 5


def warmed_up(run):
    x, y = run.tensor("int32", 2), run.tensor("int32", 2)
    if run.replaying:
        run.kernel("warm", {y: [0, 0]})
    else:
        run.kernel("only_eager", {run.tensor("int64", 9): range(9)})
        run.upload(run.tensor("bool", 1), [True])
    with run.graph():
        run.kernel("split", {x: [1, 2], y: [3, run.either(4, 5)]})
    run.download(y)


def test_map_goes_output_by_output(tmp_path):
    reports = record_pair(tmp_path, warmed_up)
    _, upload, split, _ = json_of("map", *reports)["pairs"]
    assert (upload["replay"], upload["outputs"]) == (None, [])
    assert (split["eager"]["id"], split["replay"]["id"], split["replay"]["node"]) == (3, 2, 0)
    assert [(each["eager"], each["replay"], each["result"]) for each in split["outputs"]] == [
        (0, 0, "equal"),
        (1, 1, "differ"),
    ]
    assert json_of("map", *reports, "--replay", 1)["pairs"] == [split]
    rows = text_of("map", *reports).splitlines()
    assert rows[2].endswith("no counterpart")
    assert rows[4].endswith("eager 4, replay 5")
    assert "it has no counterpart in" in text_of("show", *reports, 2, "--eager")


@pytest.mark.parametrize("in_graph", [False, True])
def test_output_that_was_written_without_a_change_is_an_output(tmp_path, in_graph):
    def program(run):
        x, y = run.tensor("float32", 2), run.tensor("float32", 2)
        run.upload(x, [1, 2])
        run.upload(y, [2, 4])
        for values in ([2, 4], [3, 6], [3, 6]):
            if in_graph:
                with run.graph():
                    run.kernel("scale", {y: values}, x)
            else:
                run.kernel("scale", {y: values}, x)

    report = record_alone(tmp_path, program)
    assert [dumped(report, id).tolist() for id in (3, 4, 5)] == [[2, 4], [3, 6], [3, 6]]
    assert [(len(op["inputs"]), len(op["outputs"])) for op in listed(report)[2:]] == [(1, 1)] * 3
    assert "its bytes stayed as they were" in text_of("show", report, 5)
    assert "stayed" not in text_of("show", report, 4)


def test_kernel_that_never_changes_anything_has_its_fresh_tensor_as_output(tmp_path):
    def program(run):
        x, y = run.tensor("uint8", 2), run.tensor("uint8", 3)
        run.upload(x, [1, 2])
        run.kernel("same", {y: [0xA5] * 3}, x)

    assert dumped(record_alone(tmp_path, program), "same").tolist() == [0xA5] * 3


def test_part_of_a_tensor_keeps_its_rows(tmp_path):
    def program(run):
        logits = run.tensor("float32", 4, 2, 3)
        run.upload(logits, range(24))
        for count in (12, 9, 7):
            run.download(logits, count)

    report = record_alone(tmp_path, program)
    assert [dumped(report, id).shape for id in (1, 2, 3, 4)] == [(4, 2, 3), (2, 2, 3), (3, 3), (7,)]
    assert dumped(report, 1, "--dtype", "uint16").shape == (4, 2, 6)
    assert dumped(report, 1, "--dtype", "int64").shape == (12,)
    assert "no whole number of int64" in refusal("dump", report, 4, "-", "--dtype", "int64")


def test_untyped_memory_gets_a_guess_that_is_called_one(tmp_path):
    def program(run):
        run.kernel("floats", {run.tensor("float32", 4, typed=False): [0.5, 1, 1.5, 2]})
        run.kernel("bytes", {run.tensor("uint8", 3, typed=False): [1, 2, 3]})

    report = record_alone(tmp_path, program)
    assert listed(report)[0]["outputs"][0]["dtype"] is None
    target = tmp_path / "out.npy"
    assert text_of("dump", report, 1, target).endswith("float32 [4] (guessed from the values)\n")
    assert numpy.load(target).tolist() == [0.5, 1, 1.5, 2]
    assert target.stat().st_mode & 0o777 == 0o600
    assert text_of("dump", report, 2, target).endswith("uint8 [3] (for want of a type)\n")
    piped = subprocess.check_output([PHASEDIFF, "dump", report, "2", "-"])
    assert piped == target.read_bytes()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["show", "R", "99"], "has no operation 99; the nearest is 12, of 1 to 12"),
        (["show", "R", "0"], "has no operation 0; the nearest is 1"),
        (["show", "R", "sacle"], "fits 'sacle'; the nearest are 'scale', 'shift'"),
        (["show", "R", "scale"], "3 operations fit; narrow them with --step or --replay, or give"),
        (["show", "R", "6", "--step", "1"], "fits all of that at once"),
        (["show", "R"], "give [EAGER.json] RUN.json OPERATION; see phasediff show --help"),
        (["list", "R", "--step", "7"], "has no step 7; the nearest is 3, of 1 to 3"),
        (["list", "R", "--graph", "2"], "has no graph 2; the nearest is 1"),
        (["list", "E", "--replay", "1"], "has no replay 1; it launches no graph"),
        (["list", "R", "--range", "x"], "it has no range"),
        (
            ["list", "R", "--step", "3-2"],
            "steps are numbered from 1, as in 7, 7-9 or 7-, not '3-2'",
        ),
        (["list", "R", "--kind", "gemm"], "the kinds are kernel, upload,"),
        (["list", "R", "--step"], "--step needs a value"),
        (["list", "R", "--json=1"], "gives a value to an option that takes none"),
        (["list", "R", "--before"], "unknown option '--before'; see phasediff list --help"),
        (["list", "R", "R"], "is one word too many"),
        (["list", "absent.json"], "cannot read absent.json"),
        (["map", "R"], "give EAGER.json REPLAY.json"),
        (["dump", "R", "6", "E"], "does not end in .npy"),
        (["dump", "R", "6", "/absent/x.npy"], "cannot write /absent/x.npy: No such file"),
        (["dump", "R", "6", "-", "--output", "1"], "has no output 1; they count from 0, and its"),
        (["dump", "R", "5", "-", "--input", "0"], "(copy to device) has no input on record"),
        (["dump", "R", "5", "-", "--before"], "what it held before is never kept"),
        (["dump", "R", "6", "-", "--input", "-1"], "--input takes a number from 0, not '-1'"),
        (["dump", "R", "6", "-", "--dtype", "fp32"], "'fp32' is no dtype; they are bool, int8,"),
    ],
)
def test_bad_request_is_named(reports, words, complaint):
    paths = {"E": reports[0], "R": reports[1]}
    assert complaint in refusal(*(paths.get(word, word) for word in words))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    assert text_of(command, "--help").startswith(f"Usage: phasediff {command} [OPTION]...")
    assert max(map(len, text_of(command, "-h").splitlines())) <= 100


@pytest.mark.parametrize("name", COMMANDS)
def test_report_may_have_a_commands_name(reports, tmp_path, name):
    shutil.copy(reports[0], tmp_path / name)
    shutil.copy(values_of(reports[0]), tmp_path / f"{name}.values")

    def run(*words):
        return phasediff(*words, cwd=tmp_path).stdout

    for words in ([name], [f"./{name}"], ["--", name], [name, "--rtol", "0"]):
        assert run(*words, "replay.json").startswith("diverged")
    assert json.loads(run(name, "--json"))["verdict"] == "inconclusive"
    assert len(json.loads(run("list", name, "--json"))["operations"]) == 12
    assert run("list", "--operations", "replay.json").startswith("id")
    assert "compared" in run("show", name, "replay.json", "6")


def test_a_kernels_name_stays_text(tmp_path):
    name = "evil\x1b[2J\n$x\u202e"
    reports = record_pair(tmp_path, lambda run: two_layers(run, name=name))
    for words in (["list", reports[1]], ["show", *reports, 2], ["map", *reports]):
        assert "evil\\x1b[2J\\x0a" in text_of(*words)
    assert ids(listed(reports[1], "--kernel", name)) == [2, 6, 10]
    assert listed(reports[1])[1]["name"] == name


def test_damaged_recordings_get_an_answer(gpu, tmp_path):
    eager, replay = (
        gpu.record(BUILD / "examples/serve", "--bug", *mode).report for mode in (["--eager"], [])
    )
    damaged, answered, rounds = tmp_path / "damaged.json", 0, 16
    count = len(listed(replay))
    for seed in range(rounds):
        chance = random.Random(seed)
        mutate(replay, damaged, chance)
        as_json = ["--json"] * (seed % 2)
        for words in (
            ["list", damaged, *as_json],
            ["map", eager, damaged, *as_json],
            ["show", eager, damaged, chance.randint(1, count), *as_json],
            ["dump", damaged, chance.randint(1, count), tmp_path / "out.npy"],
        ):
            result = phasediff(*words)
            assert (result.returncode, result.stderr.count("\n")) in [(0, 0), (2, 1)], seed
            assert "out of memory" not in result.stderr, seed
            if "--json" in words and not result.returncode:
                json.loads(result.stdout)
            answered += not result.returncode
    assert answered > rounds, "too few mutations get past the reader to test the rest"
