"""Every form of copy and memset, and every kind of memory, is recorded as the program saw it."""

import pytest

from harness import compare, floats, printed, program, record_unharmed

FORMS = 29


@pytest.mark.parametrize("host", ["pageable", "pinned"])
@pytest.mark.parametrize(("name", "stream"), [("transfers", "1"), ("transfers_per_thread", "2")])
def test_each_copy_and_memset_holds_what_is_read_back(gpu, name, stream, host):
    run, recording = record_unharmed(gpu, program(name), host)
    assert recording.is_whole
    target, source, *rest = recording.operations
    lines = [line.split() for line in run.stdout.decode().splitlines()]
    assert len(lines) == FORMS

    for (call, kind, text), op in zip(lines, rest[::2], strict=True):
        allocation = source if kind == "download" else target
        region = op["regions"][0]
        begin = int(region["at"], 16) - int(allocation["regions"][0]["at"], 16)
        assert (op["kind"], op["stream"], region.get("offset", 0)) == (kind, stream, begin), call
        assert recording.output(op).values == bytes.fromhex(text)[begin:][: region["bytes"]], call


def test_a_transfer_covers_all_that_it_changed(gpu):
    run, recording = record_unharmed(gpu, program("transfers"))
    memory = bytearray(recording.output(recording.operations[0]).values)
    for op, read_back in zip(recording.operations[2::2], printed(run), strict=True):
        if op["kind"] != "download":
            begin, written = op["regions"][0].get("offset", 0), recording.output(op)
            memory[begin : begin + written.size] = written.values
            assert memory == read_back


@pytest.mark.parametrize(
    ("allocator", "memory", "host_visible"),
    [
        ("pitched", "device", False),
        ("managed", "managed", True),
        ("pinned", "pinned", True),
        ("default-pool", "pool", False),
        ("own-pool", "pool", False),
    ],
)
def test_each_kind_of_memory_is_probed(gpu, allocator, memory, host_visible):
    run, recording = record_unharmed(gpu, program("memory_kinds"), allocator)
    (launch,) = recording.of_kind("kernel")
    assert recording.of_type("alloc")[0]["memory"] == memory
    assert launch["regions"][0].get("host_visible", False) == host_visible
    assert recording.output(launch).values[:400] == floats(range(2, 202, 2))
    assert recording.outputs("download") == printed(run)


def test_a_modules_variable_is_known_to_be_on_the_device(gpu):
    run, recording = record_unharmed(gpu, program("module_global"))
    assert [op["kind"] for op in recording.operations] == ["upload", "copy", "download", "download"]
    assert recording.outputs("download") == printed(run) == [floats([1, 2, 3, 4])] * 2


RARER = "routes_and_memory/rarer_transfers"


def rarer_transfers(gpu, name, word):
    """The recording, and the operations between the program's set-up and its last download."""
    run, recording = record_unharmed(gpu, program(name), word)
    upload, _, *transfers, _ = recording.operations
    target = upload["regions"][0]["owner"]
    memory = bytearray(recording.output(upload).values)
    for op in transfers:
        if op["regions"] and op["regions"][0].get("owner") == target:
            begin, written = op["regions"][0].get("offset", 0), recording.output(op)
            memory[begin : begin + written.size] = written.values
    assert memory == printed(run)[-1]
    return run, recording, transfers


def outline(op):
    return op["kind"], *(region["bytes"] for region in op["regions"])


@pytest.mark.parametrize(("name", "stream"), [(RARER, "1"), (RARER + "_per_thread", "2")])
@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("values", [("memset", 4), ("memset", 8), ("memset", 4), ("memset", 8)]),
        ("peers", [("copy", 20, 20), ("copy", 24, 24), ("copy", 96, 48), ("copy", 96, 48)]),
    ],
)
def test_written_values_and_peer_copies_are_recorded(gpu, name, stream, word, expected):
    _, recording, transfers = rarer_transfers(gpu, name, word)
    assert recording.is_whole
    assert [outline(op) for op in transfers] == expected
    assert {op["stream"] for op in transfers} == {stream}


@pytest.mark.parametrize("name", [RARER, RARER + "_per_thread"])
def test_a_batch_is_recorded_as_its_transfers(gpu, name):
    _, recording, transfers = rarer_transfers(gpu, name, "batches")
    assert recording.is_whole
    assert [outline(op) for op in transfers] == [
        ("copy", 20, 20),
        ("upload", 24),
        ("download", 28),
        ("copy", 48, 48),
        ("copy", 96, 48),
    ]
    assert recording.output(transfers[2]).values == floats(1000.1 + n for n in range(2, 9))


@pytest.mark.parametrize("name", [RARER, RARER + "_per_thread"])
def test_what_comes_out_of_an_array_is_recorded(gpu, name):
    run, recording, transfers = rarer_transfers(gpu, name, "arrays")
    assert [outline(op) for op in transfers] == [("other",)] * 4 + [("copy", 32), ("download", 64)]
    assert ["incomplete" in op for op in transfers] == [True] * 5 + [False]
    assert recording.output(transfers[-1]).values == printed(run)[0]


@pytest.mark.parametrize(
    ("words", "env", "verdict"),
    [
        ("padding=200", {}, "match"),
        ("factor=3", {}, "diverged"),
        ("padding=200", {"PHASESHIM_MAX_VALUES": 0}, "inconclusive"),
    ],
)
def test_a_pitched_download_is_compared_without_its_padding(gpu, words, env, verdict):
    eager = gpu.record(program(RARER), "pitched", env=env)
    replay = gpu.record(program(RARER), "pitched", "replay", words, env=env)
    assert (eager.stdout == replay.stdout) == (verdict != "diverged")
    assert compare(eager.report, replay.report)["verdict"] == verdict


def test_the_devices_address_for_host_memory_is_not_read_on_the_host(gpu):
    _, recording, transfers = rarer_transfers(gpu, RARER, "host-alias")
    assert recording.is_whole
    assert transfers[1]["kind"] == "upload"
