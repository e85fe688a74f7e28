"""A finding says where in the program it is, at which index, and where its dtype is from."""

import pytest

from harness import compare, phasediff, screen
from harness.inspecting import dumped, json_of, refusal
from harness.synthetic import record_alone, record_pair

pytestmark = pytest.mark.checkout

LABELS = [
    {"t": "range", "id": 1, "name": "layers.3.attn", "module": True},
    {"t": "source", "id": 1, "file": "/src/model.py", "line": 88},
    {"t": "source", "id": 2, "file": "/src/serve.py", "line": 12, "function": "fill"},
]


def label_last(run, kind, **label):
    [record for record in run.records if record.get("kind") == kind][-1].update(label)


def stale_input(run):
    run.records += LABELS
    x, scores = run.tensor("float32", 2, 8), run.tensor("float32", 2, 8)
    for step in (1, 2):
        if step == 1 or not run.replaying:
            run.upload(x, [1] * 15 + [step])
            label_last(run, "upload", source=2)
        with run.graph():
            run.kernel("attend", {scores: [1] * 15 + [run.either(step, 1)]}, x)
        label_last(run, "kernel", source=1, range=1)
        run.download(scores)


def test_victim_and_origin_have_their_places(tmp_path):
    reports = record_pair(tmp_path, stale_input)
    root = compare(*reports)["findings"][0]
    assert (root["range"], root["index"], root["shape"]) == ("layers.3.attn", [1, 7], [2, 8])
    assert root["source"] == {"file": "/src/model.py", "line": 88, "function": None}
    assert (root["id"], root["eager_id"], root["origin"]["id"]) == (4, 5, 1)
    assert root["origin"]["source"]["line"] == 12
    assert dumped(reports[1], root["id"])[1, 7] == root["replay_value"] == 1
    assert dumped(reports[0], root["eager_id"])[1, 7] == root["eager_value"] == 2

    text = screen(*reports)
    assert "  where       layers.3.attn, from model.py line 88 (operation 4)\n" in text
    assert "at index 15 [1, 7]" in text
    assert (
        "origin      copy to device, before the first replay, from serve.py line 12 in fill" in text
    )


def test_index_of_a_view_is_in_its_tensor(tmp_path):
    def program(run):
        rows = run.tensor("int32", 2, 4)
        rows.region |= {"shape": [5, 4], "offset": 48}
        with run.graph():
            run.kernel("store", {rows: [0] * 6 + [run.either(1, 2), 0]})
        run.download(rows)

    root = compare(*record_pair(tmp_path, program))["findings"][0]
    assert (root["worst_index"], root["index"], root["shape"]) == (6, [4, 2], [5, 4])


@pytest.mark.parametrize(
    ("sources", "place"),
    [
        ([1], "from model.py line 88 (operation 1)"),
        ([1, 1], "from model.py line 88"),
        ([1, 2], None),
    ],
)
def test_violation_has_a_place_if_that_is_certain(tmp_path, sources, place):
    def program(run):
        run.records += LABELS
        for number, source in enumerate(sources):
            run.kernel("store(float*)", {run.tensor("int32", 1): [number]}, source=source)
        by = {"op": "store(float*)", "step": 1, "replay": 0}
        phases = {"expected": ["idle"], "next": "stored", "actual": "stored"}
        run.records.append({"t": "violation", "machine": 1, "name": "kv", "by": by, **phases})

    report = record_alone(tmp_path, program)
    (violation,) = compare(report)["findings"]
    assert ("source" in violation, "id" in violation) == (bool(place), len(sources) == 1)
    places = [line[14:] for line in screen(report).splitlines() if line.startswith("  where")]
    assert places == ([place] if place else [])


def last_bit(dtype, typed):
    """An output that is a rounding error off as a float, and wrong as an integer."""

    def program(run):
        out = run.tensor(dtype, 16, typed=typed)
        words = [0x3F800000 + 4097 * index + run.replaying for index in range(16)]
        with run.graph():
            run.kernel("mix(void*)", {out: [word.to_bytes(4, "little") for word in words]}, grid=2)
        run.download(out)

    return program


def test_dtype_option_types_untyped_memory(tmp_path):
    reports = record_pair(tmp_path, last_bit("int32", typed=False))
    assert compare(*reports)["verdict"] == "match"
    root = compare("--dtype", "int32", *reports)["findings"][0]
    assert (root["dtype"], root["dtype_from"], root["short_op"]) == ("int32", "option", "mix")
    assert "(int32, from --dtype)" in screen("--dtype", "int32", *reports)

    guessed = compare("--rtol", "0", *reports)["findings"][0]
    assert (guessed["dtype"], guessed["dtype_from"]) == ("float32", "values")
    assert "(float32, guessed from the values)" in screen("--rtol", "0", *reports)


def test_dtype_option_overrides_named_kernels_only(tmp_path):
    reports = record_pair(tmp_path, last_bit("int32", typed=True))
    assert compare(*reports)["verdict"] == "diverged"
    assert compare("--dtype", "float32", *reports)["verdict"] == "diverged"
    assert compare("--dtype", "mix=float32", *reports)["verdict"] == "match"
    assert compare("--dtype=*=float32", "--dtype=mix*=int32", *reports)["verdict"] == "diverged"

    shown = json_of("show", reports[1], 1, "--dtype", "m?x=float16")["operation"]["outputs"][0]
    assert (shown["dtype"], shown["shape"], shown["dtype_from"]) == ("float16", [32], "option")
    assert dumped(reports[1], 1, "--dtype", "mix=float32")[0] == pytest.approx(1)


def test_dtype_option_applies_to_folders(tmp_path):
    for report in record_pair(tmp_path, last_bit("int32", typed=True)):
        (tmp_path / report.stem).mkdir()
        for path in tmp_path.glob(f"{report.name}*"):
            path.rename(tmp_path / report.stem / path.name)
    folders = tmp_path / "eager", tmp_path / "replay"
    assert phasediff(*folders).returncode == 1
    assert phasediff("--dtype", "mix=float32", *folders).returncode == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--dtype", "fp32"], "'fp32' is no dtype"),
        (["--dtype", "=int8"], "--dtype takes TYPE or GLOB=TYPE"),
        (["--dtype", "max=int8"], "no kernel fits 'max'; the nearest is 'mix'"),
        (["--dtype=int8"] * 17, "can be given 16 times"),
        (["--dtype"], "--dtype needs a"),
    ],
)
@pytest.mark.parametrize("command", [[], ["map"]], ids=["compare", "map"])
def test_bad_dtype_is_refused(tmp_path, command, words, complaint):
    reports = record_pair(tmp_path, last_bit("int32", typed=True))
    assert complaint in refusal(*command, *reports, *words)
