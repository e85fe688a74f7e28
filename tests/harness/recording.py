"""Reads a report directly, for tests of what the shim records rather than of a verdict."""

import struct
from collections.abc import Iterable
from pathlib import Path

import pytest

from .gpu import Gpu, Run
from .reports import validate_report
from .values import Blob, ValuesFile


class Recording:
    """A report that follows the schema, and its values.

    `operations` lists what ran, as dicts with the fields of an `op` record. A replay gives one for
    each of its graph's operations, with `replay` counting from 1. A kernel also has its `name`,
    up to the parameters.
    """

    def __init__(self, path: Path):
        report = validate_report(path)
        self.state, self.run, self.records = report["state"], report["run"], report["records"]
        self.values = ValuesFile(path.with_name(path.name + ".values"))
        assert self.values.run_id == int(self.run["id"], 16)
        self.gaps = [gap["reason"] for gap in self.of_type("gap")]
        self.operations = self._list_operations()

    def of_type(self, *types: str) -> list[dict]:
        return [record for record in self.records if record["t"] in types]

    def of_kind(self, kind: str) -> list[dict]:
        return [op for op in self.operations if op["kind"] == kind]

    @property
    def is_whole(self) -> bool:
        """Whether nothing in it says that something was missed."""
        marks = {"dropped", "unfinished", "incomplete"}
        marked = any(marks & record.keys() for record in self.records)
        return self.state == "done" and not marked and not self.of_type("gap", "unprobed")

    def before(self, op: dict, region: int) -> Blob | None:
        return self.values.blob(op["in"][region] or 0)

    def output(self, op: dict) -> Blob | None:
        """The one region that the operation changed or downloaded, afterwards."""
        ((_, blob, *_),) = op["out"]
        return self.values.blob(blob)

    def outputs(self, kind: str) -> list[bytes | None]:
        return [self.output(op).values for op in self.of_kind(kind)]

    def _list_operations(self) -> list[dict]:
        names, graphs, operations, replays = {}, {}, [], 0
        for record in self.records:
            match record["t"]:
                case "kernel":
                    names[record["id"]] = record["name"].partition("(")[0]
                case "op":
                    operations.append(dict(record))
                case "graph":
                    described = graphs[record["graph"]] = []
                case "node":
                    described.append(record)
                case "replay":
                    replays += 1
                    nodes = [_replayed(node, record, replays) for node in graphs[record["graph"]]]
                    operations += [node for node in nodes if "kind" in node]
                case "ran":
                    nodes[record["node"]].update(_spelled_out(record, nodes[record["node"]]))
        for op in operations:
            op["name"] = names[op["kernel"]] if "kernel" in op else op["kind"]
        return operations


def _spelled_out(ran: dict, node: dict) -> dict:
    """Without the short forms of a replay's records."""
    outputs = [
        [*output[:2], 0, node["regions"][output[0]]["bytes"], output[2]]
        if len(output) == 3
        else output
        for output in ran["out"]
    ]
    inputs = [outputs[0][1] + blob if blob and blob < 0 else blob for blob in ran["in"]]
    return {**ran, "in": inputs, "out": outputs}


def _replayed(node: dict, launch: dict, replay: int) -> dict:
    return {**launch, **node, "step": launch["step"] + node.get("steps_in", 0), "replay": replay}


def record_unharmed(gpu: Gpu, *command: object, **options) -> tuple[Run, Recording]:
    """Records a command, having checked that it prints the same without the shim."""
    plain, run = gpu.run(*command, **options), gpu.record(*command, **options)
    assert plain.stdout
    assert run.stdout == plain.stdout
    return run, Recording(run.report)


def attached(recording: Recording) -> Recording:
    """Checks that CUPTI was attached, or skips the test on a machine that has none."""
    state = recording.of_type("cupti")[0]["state"]
    if state == "absent":
        pytest.skip("this machine has no libcupti")
    assert state == "attached"
    return recording


def printed(run: Run) -> list[bytes]:
    """The bytes that a test program printed, as hex at the end of each line."""
    return [bytes.fromhex(line.split()[-1]) for line in run.stdout.decode().splitlines()]


def floats(values: Iterable[float]) -> bytes:
    return b"".join(struct.pack("<f", value) for value in values)
