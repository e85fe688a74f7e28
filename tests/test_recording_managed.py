"""On a GPU without concurrent managed access, any kernel locks the host out of managed memory. So
the shim launches none where the program has none."""

import pytest

from harness import Recording, compare, program, record_unharmed

pytestmark = pytest.mark.standin

PROGRAM = program("managed_beside_copies")
MODES = ("eager", "replay")
EXCLUSIVE = {"STANDIN_CONCURRENT_MANAGED": 0}


@pytest.mark.parametrize(("download", "verdict"), [("plain", "match"), ("async", "inconclusive")])
def test_copies_and_memsets_get_no_probe(gpu, download, verdict):
    runs = [record_unharmed(gpu, PROGRAM, mode, download, env=EXCLUSIVE)[0] for mode in MODES]
    assert [run.counters["kernels"] for run in runs] == [{}, {}]
    assert compare(*(run.report for run in runs))["verdict"] == verdict


@pytest.mark.parametrize("mode", MODES)
def test_they_are_probed_where_access_is_concurrent(gpu, mode):
    assert gpu.record(PROGRAM, mode).counters["launches"] > 0


def test_the_user_can_turn_their_probes_off(gpu):
    runs = [gpu.record(PROGRAM, mode, env={"PHASESHIM_COPIES": "off"}) for mode in MODES]
    assert [run.counters["kernels"] for run in runs] == [{}, {}]
    assert Recording(runs[0].report).run["settings"]["copies"] == "off"
    assert compare(*(run.report for run in runs))["verdict"] == "match"


def test_a_rule_that_would_need_a_kernel_stops_the_recording(gpu, tmp_path):
    rules = tmp_path / "rules.json"
    rules.write_text(
        '{"schema": 1, "machines": [{"name": "m", "initial": "a", "transitions":'
        ' [{"on": {"graph": 1}, "expect": "a", "next": "a"}]}]}'
    )
    env = {**EXCLUSIVE, "PHASESHIM_RULES": rules}
    run, recording = record_unharmed(gpu, PROGRAM, "replay", env=env)
    assert run.counters["kernels"] == {}
    assert "managed memory" in recording.gaps[0]
