"""On random graphs and random edits, the shim changes no result and no return code."""

import collections
import json

import pytest

from harness import Recording, program

SEEDS_PER_RUN = 60
EVERY_KERNEL = {
    "machines": [
        {
            "name": "any",
            "initial": "running",
            "transitions": [{"on": {"kernel": "*"}, "expect": "running", "next": "running"}],
        }
    ]
}


def record_unchanged(gpu, first, count, env):
    command = (program("random_graphs"), f"first={first}", f"count={count}")
    plain = gpu.run(*command, env={"STANDIN_SEED": first})
    run = gpu.record(*command, env={"STANDIN_SEED": first + 1, **env})
    assert run.stdout.decode().splitlines() == plain.stdout.decode().splitlines()
    return run


@pytest.mark.parametrize(
    ("first", "settings"),
    [
        (1000, {}),
        (2000, {}),
        (3000, {"EVERY": 2}),
        (4000, {"EVERY": 3, "RULES": "rules.json"}),
        (5000, {"LEVEL": "trace"}),
        (6000, {"LEVEL": "trace", "RULES": "rules.json"}),
        (7000, {"LEVEL": "digest", "RING": "64K"}),
    ],
)
def test_results_and_return_codes_are_the_same(gpu, first, settings):
    (gpu.folder / "rules.json").write_text(json.dumps(EVERY_KERNEL))
    env = {f"PHASESHIM_{name}": value for name, value in settings.items()}
    run = record_unchanged(gpu, first, SEEDS_PER_RUN, env)
    assert json.loads(run.report.read_text())["state"] == "done"
    for outcome in (b"update=0/", b"update=910/", b"set=0", b"set=1", b"enable=0"):
        assert outcome in run.stdout


def test_probes_follow_every_edit(gpu):
    recording = Recording(record_unchanged(gpu, 0, 12, {}).report)
    unprobed = {note["graph"] for note in recording.of_type("unprobed")}
    kernels = [op for op in recording.of_kind("kernel") if op["graph"] not in unprobed]
    assert not recording.gaps
    assert len(kernels) > 200
    # Each kernel changes the first word behind its first pointer, wherever an edit has moved that.
    for op in kernels:
        assert [region for region, _, begin, *_ in op["out"] if begin == 0].count(0) == 1


def test_the_seeds_reach_every_type_of_node(gpu):
    run = gpu.record(program("random_graphs"), "first=1000", f"count={2 * SEEDS_PER_RUN}")
    records = json.loads(run.report.read_text())["records"]
    types = collections.Counter(record["type"] for record in records if record["t"] == "node")
    assert set(types) == set(range(14))
