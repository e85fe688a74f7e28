"""Memory, contexts and threads come and go, and no probe reads what is gone."""

import pytest

from harness import Recording, floats, printed, program, record_unharmed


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


SOURCES = program("routes_and_memory/memory_sources")
SHARED = program("routes_and_memory/shared_memory")
WHOLE_PAGES = {"PHASESHIM_MAX_VALUES": "4M"}
TWO_DEVICES = {"STANDIN_DEVICES": 2, **WHOLE_PAGES}
DOUBLED = floats([2, 4, 6, 8])


def assert_probed_until_released(recording):
    """For what try_memory does."""
    writer, *bystanders = recording.of_kind("kernel")
    assert recording.is_whole
    assert recording.output(writer).values[:16] == DOUBLED
    assert [recording.output(op).values for op in bystanders] == [
        floats(range(n, n + 4)) for n in (2, 3, 4, 5)
    ]
    assert [sum(map(bool, op["in"])) for op in bystanders] == [2, 2, 1, 1]
    return writer["regions"][0]


def allocation_of(recording, region):
    return next(record for record in recording.of_type("alloc") if record["at"] == region["at"])


@pytest.mark.parametrize(
    ("source", "memory"),
    [
        ("registered", "registered"),
        ("write-combined", "pinned"),
        ("managed-for-stream", "managed"),
        ("others-pinned", "pinned"),
        ("others-pinned-detached", "pinned"),
        ("others-managed", "managed"),
        ("pool-of-dead-context", "pool"),
        ("pool-without-context", "pool"),
        ("module", "global"),
        ("library", "global"),
        ("library-module", "global"),
        ("library-managed", "managed"),
    ],
)
def test_memory_is_probed_until_it_is_released(gpu, source, memory):
    _, recording = record_unharmed(gpu, SOURCES, source)
    region = assert_probed_until_released(recording)
    assert allocation_of(recording, region)["memory"] == memory
    assert region.get("host_visible", False) == (memory in {"registered", "pinned", "managed"})


@pytest.mark.standin
@pytest.mark.parametrize(
    "source", ["peer", "peer-destroyed", "peer-pool-before", "peer-pool-after", "peer-mapped"]
)
def test_another_devices_memory_is_probed_while_access_lasts(gpu, source):
    _, recording = record_unharmed(gpu, SOURCES, source, env=TWO_DEVICES)
    assert_probed_until_released(recording)


def assert_probes_give_way(recording):
    """For what try_memory does when it is `blocked`."""
    launches = [op for op in recording.of_kind("kernel") if op["name"] != "spin"]
    assert ["dropped" in op for op in launches] == [False, True, True, False, False]
    assert recording.output(launches[-1]).values == floats(range(5, 9))
    assert recording.state == "done"


@pytest.mark.standin
def test_a_release_does_not_hang_on_probes_that_wait_for_the_releasing_thread(gpu):
    """On a GPU, the driver itself may wait in some of these."""
    sources = ["pool", "mapped", "peer", "peer-destroyed", "peer-pool-after", "peer-mapped"]
    sources += ["others-pinned", "managed-then-for-host"]
    env = {**TWO_DEVICES, "STANDIN_CONCURRENT_MANAGED": 0}
    # Side by side, since each sits out the shim's patience.
    processes = [gpu.start(SOURCES, name, "blocked", record=True, env=env) for name in sources]
    processes.append(gpu.start(SHARED, "ipc", "one-report", "blocked", "spinning", record=True))
    for process in processes:
        run = process.wait()
        assert printed(run)[:2] == [DOUBLED, floats([5, 6, 7, 8])]
        assert_probes_give_way(Recording(run.report))


@pytest.mark.standin
def test_attachments_keep_probes_off_where_the_gpu_heeds_them(gpu):
    env = {"STANDIN_CONCURRENT_MANAGED": 0}
    _, recording = record_unharmed(gpu, SOURCES, "managed-then-for-host", env=env)
    assert_probed_until_released(recording)
    _, recording = record_unharmed(gpu, SOURCES, "managed-for-stream", env=env)
    assert {len(op["regions"]) for op in recording.of_kind("kernel")} == {1}


@pytest.mark.parametrize("how", ["ipc", "descriptor", "export-first"])
def test_shared_memory_has_one_name_in_both_processes(gpu, how):
    run = gpu.record(SHARED, how, env={"PHASESHIM_OUTPUT": "run/", **WHOLE_PAGES})
    assert printed(run) == [DOUBLED, floats([5, 6, 7, 8]), floats([3, 5, 7, 9])]
    recordings = [Recording(path) for path in (gpu.folder / "run").glob("*.json")]
    importer, exporter = sorted(recordings, key=lambda each: each.run["pid"] != run.pid)

    opened = assert_probed_until_released(importer)
    (own,) = exporter.of_kind("kernel")[0]["regions"]
    (export,) = exporter.of_type("export")
    imported = allocation_of(importer, opened)
    assert (imported["memory"], imported["share"]) == ("ipc", export["share"])
    assert (export["at"], opened["shared"], own["shared"]) == (own["at"], True, True)
    assert "shared" not in importer.of_kind("kernel")[0]["regions"][1]
