"""Memory, contexts and threads come and go, and no probe reads what is gone."""

import pytest

from harness import floats, printed, program, record_unharmed


@pytest.mark.parametrize(
    "how", ["free", "free-host", "free-async", "free-async-elsewhere", "unmap", "revoke"]
)
def test_memory_can_be_released_under_a_live_graph(gpu, how):
    _, recording = record_unharmed(gpu, program("released_memory"), how)
    assert recording.is_whole
    assert recording.outputs("kernel") == [floats(range(n, n + 100)) for n in (1, 2, 3, 4)]
    replays = [op for op in recording.operations if "replay" in op]
    assert [recording.before(op, 1) is not None for op in replays] == [True, False]


@pytest.mark.parametrize("how", ["reset", "release", "destroy", "reset unseen", "release unseen"])
def test_recording_goes_on_in_a_new_context(gpu, how):
    run, recording = record_unharmed(gpu, program("context_reset"), *how.split())
    assert recording.is_whole
    assert recording.outputs("kernel")[1::2] == printed(run)
    assert len(recording.of_type("device")) == 3


def test_threads_are_recorded_side_by_side(gpu):
    _, recording = record_unharmed(gpu, program("threads"))
    assert recording.is_whole
    by_stream = {}
    for op in recording.of_kind("kernel"):
        by_stream.setdefault(op["stream"], []).append(recording.output(op).values)
    assert sorted(by_stream.values()) == sorted(
        [floats(range(first + n, first + n + 100)) for n in range(1, 21)]
        for first in (0, 1000, 2000, 3000)
    )
