"""Writes the reports of small imagined programs, for verdicts that real ones cannot easily reach.

    def program(run):
        out = run.tensor("float32", 2)
        with run.graph():
            run.kernel("scale", {out: run.either(eager=[1, 2], replay=[1, 3])})
        run.download(out)

    compare(*record_pair(tmp_path, program))

It needs the system's libxxhash, which a bundle lacks, so its tests have the `checkout` marker.
"""

import contextlib
import ctypes
import functools
import json
import math
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .values import BLOB_HEADER, FILE_HEADER, FORM_VALUES, region_hash

FORMATS = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
}
# Not zero, so that a write of zeros is a change.
FRESH_BYTE = b"\xa5"


def _e4m3(bits: int) -> float:
    exponent, fraction = bits >> 3, bits % 8 / 8
    return (fraction + bool(exponent)) * 2.0 ** (max(exponent, 1) - 7)


def encode(dtype: str, value: float) -> bytes:
    """The bytes of one element. A value that bfloat16 or a float8 lacks is cut towards zero."""
    if dtype == "bfloat16":
        return struct.pack("<f", value)[2:]
    if dtype == "float8_e5m2":
        return struct.pack("<e", value)[1:]
    if dtype == "float8_e4m3fn":
        fitting = (bits for bits in range(0x7F) if _e4m3(bits) <= abs(value))
        return bytes([max(fitting, default=0x7F) | (math.copysign(1, value) < 0) << 7])
    return struct.pack("<" + FORMATS[dtype], value)


@functools.cache
def _xxh3():
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.argtypes, function.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return function


def checksum(data: bytes) -> int:
    return _xxh3()(data, len(data))


@dataclass(eq=False)
class Tensor:
    dtype: str
    region: dict
    data: bytes

    def write(self, values: Iterable[float | bytes | None]) -> None:
        """Writes from the first element on. Bytes go in as they are, and None leaves an element."""
        data, width = bytearray(self.data), len(encode(self.dtype, 0))
        for index, value in enumerate(values):
            if value is not None:
                element = value if isinstance(value, bytes) else encode(self.dtype, value)
                data[index * width : (index + 1) * width] = element
        assert len(data) == len(self.data)
        self.data = bytes(data)


class SyntheticRun:
    """One run of a program. In the eager one, `graph` does nothing."""

    def __init__(self, replaying: bool, number: int | None = None):
        """`number`, from 2, sets a further run apart from the two of a pair."""
        self.replaying = replaying
        self.state = "done"
        self.process: dict = {}  # Fields for the header's `run`.
        self.records: list[dict] = [{"t": "adapter", "name": "pytorch"}]
        self._id = 0xE0 + (number or replaying)
        self._values = bytearray(FILE_HEADER.pack(b"PSVALUES", 1, self._id))
        self._blobs: dict[bytes, int] = {}
        self._kernels: dict[str, int] = {}
        self._graphs: dict[str, int] = {}
        self._nodes: list[tuple[dict, dict]] | None = None
        self._tensors = 0
        self._step, self._step_is_over = 1, False

    def either(self, eager, replay):
        return replay if self.replaying else eager

    def tensor(self, dtype: str, *shape: int, typed: bool = True) -> Tensor:
        """Without `typed`, the report knows no more of it than of any allocation."""
        self._tensors += 1
        size = math.prod(shape) * len(encode(dtype, 0))
        place = {"at": f"{0x7E0000000000 + (self._id << 32) + (self._tensors << 20):x}"}
        place["bytes"] = size
        known = {"bounds": "tensor", "dtype": dtype, "shape": list(shape)} if typed else {}
        self.records.append({"t": "alloc", **place, "memory": "device"})
        region = {**place, "bounds": "allocation", "owner": self._tensors, **known}
        return Tensor(dtype, region, FRESH_BYTE * size)

    def kernel(
        self,
        name: str,
        writes: Mapping[Tensor, Iterable],
        *reads: Tensor,
        grid: int = 1,
        scalar: float | None = None,
        **flags,
    ) -> None:
        """`scalar` is an argument that it takes by value, after its pointers."""
        tensors = [*writes, *reads]
        before = [tensor.data for tensor in tensors]
        inputs = [self._blob(data) for data in before]
        for tensor, values in writes.items():
            tensor.write(values)
        regions = [{**tensor.region, "arg": [8 * index]} for index, tensor in enumerate(tensors)]
        launch = {"kernel": self._kernel_id(name), "grid": [grid, 1, 1], "block": [32, 1, 1]}
        if scalar is not None:
            launch["args"] = self._blob(bytes(8 * len(tensors)) + struct.pack("<f", scalar))
        outputs = [
            self._output(index, tensor.data, *_changed_span(old, tensor.data))
            for index, (old, tensor) in enumerate(zip(before, tensors, strict=True))
            if old != tensor.data
        ]
        seen = {"in": inputs, "out": outputs}
        self._issue({"kind": "kernel", **launch, "regions": regions}, seen, flags)

    def upload(self, tensor: Tensor, values: Iterable, **flags) -> None:
        tensor.write(values)
        self._transfer("upload", "write", tensor.region, tensor.data, 0, flags)

    def download(self, tensor: Tensor, count: int | None = None, **flags) -> None:
        data = tensor.data[: count * len(encode(tensor.dtype, 0))] if count else tensor.data
        self._transfer("download", "read", tensor.region, data, self._blob(data), flags)
        self._step_is_over = True

    @contextlib.contextmanager
    def graph(self, launch: Mapping | None = None, **description):
        """Launches what is issued inside as a graph, which is captured if it is a new one.

        `launch` has fields for the `replay` record, and `description` for the `graph` record.
        """
        self._nodes = nodes = [] if self.replaying else None
        yield
        self._nodes = None
        if nodes is None:
            return
        graph = self._graph_id([site for site, _ in nodes], description)
        self.records.append(
            {"t": "replay", **self._moment("kernel"), "graph": graph, **(launch or {})}
        )
        self.records += [{"t": "ran", "node": at, **seen} for at, (_, seen) in enumerate(nodes)]

    def save(self, path: Path) -> Path:
        settings = {"level": "values", "every": 1, "first_step": 1, "adapter": "auto"}
        settings |= dict.fromkeys(["ring", "disk", "max_values", "max_digest"], 1 << 20)
        run = {"family": "1@1", "phaseshim": "0.1.0", "started": "2026-01-01T00:00:00Z"}
        run |= {"host": "host", "os": "6", "pid": 1, "rank": 0, "command": ["program"]}
        run |= {"driver": 13000, "settings": settings, "id": f"{self._id:x}", **self.process}
        header = {"format": "phaseshim-report", "schema": 1, "state": self.state, "run": run}
        records = ",\n".join(map(_compact, self.records))
        text = f'{_compact(header)[:-1]},\n"records":[\n{records}\n]}}\n'
        path.write_text(text, encoding="utf-8", errors="surrogateescape")
        values_of(path).write_bytes(self._values)
        return path

    def _blob(self, data: bytes) -> int:
        if data not in self._blobs:
            self._blobs[data] = len(self._values)
            size = len(data)
            self._values += BLOB_HEADER.pack(checksum(data), size, size, 0, 0, FORM_VALUES, 0, 0)
            self._values += data
        return self._blobs[data]

    def _output(self, index: int, data: bytes, begin: int, end: int) -> list:
        return [index, self._blob(data), begin, end, f"{region_hash(data):x}"]

    def _transfer(
        self, kind: str, access: str, region: dict, data: bytes, before: int, flags: dict
    ) -> None:
        region = {**region, "bytes": len(data), "bounds": "call", "access": access}
        seen = {"in": [before], "out": [self._output(0, data, 0, len(data))]}
        if kind == "upload" and self._nodes is None:
            seen["out"][0][-1] = f"{checksum(data) | 1:x}"
        self._issue({"kind": kind, "host": "1000", "regions": [region]}, seen, flags)

    def _issue(self, site: dict, seen: dict, flags: dict) -> None:
        if self._nodes is not None:
            self._nodes.append((site, seen))
        else:
            self.records.append({"t": "op", **self._moment(site["kind"]), **flags, **site, **seen})

    def _moment(self, kind: str) -> dict:
        if self._step_is_over and kind != "download":
            self._step, self._step_is_over = self._step + 1, False
        return {"step": self._step, "stream": "1"}

    def _kernel_id(self, name: str) -> int:
        if name not in self._kernels:
            number = self._kernels[name] = len(self._kernels) + 1
            self.records.append(
                {"t": "kernel", "id": number, "name": name, "symbol": name, "params": []}
            )
        return self._kernels[name]

    def _graph_id(self, sites: list[dict], description: dict) -> int:
        key = _compact(sites)
        if key not in self._graphs:
            number = self._graphs[key] = len(self._graphs) + 1
            self.records += [{"t": "capture"}, {"t": "capture_end"}]
            self.records.append({"t": "instantiate", "graph": number})
            self.records.append({"t": "graph", "graph": number, "nodes": len(sites), **description})
            for at, site in enumerate(sites):
                place = {"after": [at - 1] if at else [], "type": int(site["kind"] != "kernel")}
                self.records.append({"t": "node", **place, **site})
        return self._graphs[key]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _changed_span(old: bytes, new: bytes) -> tuple[int, int]:
    changed = [at for at in range(len(old)) if old[at] != new[at]]
    return changed[0], changed[-1] + 1


def values_of(report: Path) -> Path:
    return report.with_name(report.name + ".values")


def record_pair(folder: Path, program: Callable[[SyntheticRun], object]) -> tuple[Path, Path]:
    """Runs `program` eagerly and with graphs, and gives the two reports."""
    eager, replay = SyntheticRun(replaying=False), SyntheticRun(replaying=True)
    program(eager)
    program(replay)
    return eager.save(folder / "eager.json"), replay.save(folder / "replay.json")


def record_alone(folder: Path, program: Callable[[SyntheticRun], object]) -> Path:
    """Runs `program` with graphs, and gives its report."""
    run = SyntheticRun(replaying=True)
    program(run)
    return run.save(folder / "run.json")


def two_layers(run: SyntheticRun, bug: bool = False, name: str = "scale(float*)") -> None:
    """Three steps of two kernels. With `bug`, the first gets one element wrong in step 2."""
    x, hidden, y = (run.tensor("float32", 2, 3) for _ in range(3))
    for step in (1, 2, 3):
        values = [step * 10.0 + index for index in range(6)]
        scaled = [2 * value for value in values]
        if bug and run.replaying and step == 2:
            scaled[4] *= 1.25
        run.upload(x, values)
        with run.graph():
            run.kernel(name, {hidden: scaled}, x)
            run.kernel("shift(float*)", {y: [value + 1 for value in scaled]}, hidden)
        run.download(y)
