"""A run whose tables go to scratch files is judged as it is in memory, and leaves nothing."""

import json
import os
import resource
import subprocess

import pytest

from harness import PHASEDIFF
from harness.synthetic import record_pair

pytestmark = pytest.mark.checkout

STEPS, LAYERS = 200, 50


def deep_model(run):
    tensors = [run.tensor("float32", 1) for _ in range(LAYERS + 1)]
    for step in range(1, STEPS + 1):
        run.upload(tensors[0], [step])
        with run.graph():
            for layer in range(1, LAYERS + 1):
                wrong = run.replaying and step == STEPS and layer >= 40
                value = step + layer + 1000 * wrong
                run.kernel(f"layer{layer}", {tensors[layer]: [value]}, tensors[layer - 1])
        run.download(tensors[-1])


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return record_pair(tmp_path_factory.mktemp("long"), deep_model)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.mark.parametrize(
    ("folder", "prepare"),
    [(".", None), ("missing", None), (".", limit_file_size)],
    ids=["scratch", "no-folder", "file-size-limit"],
)
def test_a_late_bug_is_found(reports, tmp_path, folder, prepare):
    result = subprocess.run(
        [PHASEDIFF, "--json", *reports],
        env={**os.environ, "TMPDIR": str(tmp_path / folder)},
        preexec_fn=prepare,
        capture_output=True,
        check=False,
    )
    assert (result.returncode, result.stderr) == (1, b"")
    answer = json.loads(result.stdout)
    assert [(each["op"], each["replay"]) for each in answer["findings"]] == [("layer40", STEPS)]
    assert answer["coverage"]["compared"] == STEPS * (LAYERS + 2)
    assert list(tmp_path.iterdir()) == []
