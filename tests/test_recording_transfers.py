"""Every form of copy and memset, and every kind of memory, is recorded as the program saw it."""

import pytest

from harness import floats, printed, program, record_unharmed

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
