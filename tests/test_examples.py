"""Each example's planted bug is found, and the example passes without it."""

import re
from pathlib import Path

import pytest

from harness import BUILD, REPO, compare, phasediff, validate_report
from harness.inspecting import dumped

every_example = pytest.mark.parametrize(
    "example",
    [
        pytest.param(BUILD / "examples/serve", id="cuda"),
        pytest.param(REPO / "examples/serve.py", id="pytorch", marks=pytest.mark.pytorch),
    ],
)


@every_example
def test_planted_bug_is_found(gpu, example):
    eager, replay = gpu.record(example, "--bug", "--eager"), gpu.record(example, "--bug")
    assert eager.stdout != replay.stdout

    answer = compare(eager.report, replay.report)
    assert answer["verdict"] == "diverged", answer
    root = answer["findings"][0]
    # The cache slots go stale when a request takes another's place, before the fifth replay.
    assert root["replay"] == 5, root
    assert re.search("store_kv|index_put", root["op"]), root
    assert (root["inputs"], root["origin"]["op"]) == ("differ", "copy to device")

    text = phasediff(eager.report, replay.report)
    assert text.returncode == 1
    assert f"replay {root['replay']}" in text.stdout
    if example.suffix == ".py":
        assert_python_lines_and_shaped_index(root, text.stdout, eager.report, replay.report)


def assert_python_lines_and_shaped_index(root, text, eager, replay):
    lines = Path(root["source"]["file"]).read_text().splitlines()
    assert "self.keys[batch.slots, :, batch.positions] =" in lines[root["source"]["line"] - 1]
    assert "self.inputs.slots[:size].copy_" in lines[root["origin"]["source"]["line"] - 1]
    assert f"from serve.py line {root['source']['line']}" in text

    assert (root["shape"], root["dtype_from"]) == ([5, 4, 16, 16], "adapter")
    assert f"at index {root['worst_index']} {root['index']}" in text
    assert dumped(eager, root["eager_id"])[tuple(root["index"])] == root["eager_value"]
    assert dumped(replay, root["id"])[tuple(root["index"])] == root["replay_value"]


@every_example
def test_example_matches_without_the_bug(gpu, example):
    eager, replay = gpu.record(example, "--eager"), gpu.record(example)
    answer = compare(eager.report, replay.report)
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["compared"] > 0
    validate_report(eager.report)
    validate_report(replay.report)
    assert replay.stdout == gpu.run(example).stdout
