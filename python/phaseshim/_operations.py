"""What a Report says about operations. The fields are those of phasediff's JSON."""

import sys
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Source:
    file: str | None
    line: int | None
    function: str | None


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. Without a `dtype`, its array gets the one that it looks like."""

    dtype: str | None
    dtype_from: str | None
    shape: tuple[int, ...] | None
    bytes: int
    kept: str
    writer: int | None


@dataclass(frozen=True)
class Operation:
    """A kernel, copy or memset, as it ran once. `replay` counts the graph launches up to it."""

    id: int
    name: str = field(repr=False)
    short_name: str
    kind: str = field(repr=False)
    step: int
    replay: int
    in_graph: bool
    graph: int | None = field(repr=False)
    node: int | None = field(repr=False)
    range: str | None
    source: Source | None = field(repr=False)
    correlation: int | None = field(repr=False)
    node_id: str | None = field(repr=False)
    device_time: tuple[int, int] | None = field(repr=False)
    late: bool = field(repr=False)
    inputs: tuple[TensorInfo, ...] = field(repr=False)
    outputs: tuple[TensorInfo, ...] = field(repr=False)


@dataclass(frozen=True)
class OutputPair:
    """An output's number in each run, and how the two compare with no tolerance."""

    eager: int | None
    replay: int | None
    result: str
    elements: int | None
    differing: int | None
    max_rel_err: float | None
    index: tuple[int, ...] | None


@dataclass(frozen=True)
class Pairing:
    eager: Operation
    replay: Operation | None
    outputs: tuple[OutputPair, ...]


def _plain(value: Any) -> Any:
    # A kernel's name can be kilobytes long, and thousands of operations share it.
    if isinstance(value, str):
        return sys.intern(value)
    return tuple(value) if isinstance(value, list) else value


def _build(kind: type[_Record], described: dict[str, Any], **parts: Any) -> _Record:
    names = (each.name for each in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: _plain(described.get(name)) for name in names} | parts)


def operation_from(described: dict[str, Any]) -> Operation:
    return _build(
        Operation,
        described,
        source=described["source"] and _build(Source, described["source"]),
        inputs=tuple(_build(TensorInfo, tensor) for tensor in described["inputs"]),
        outputs=tuple(_build(TensorInfo, tensor) for tensor in described["outputs"]),
    )


def pairing_from(described: dict[str, Any]) -> Pairing:
    return Pairing(
        operation_from(described["eager"]),
        described["replay"] and operation_from(described["replay"]),
        tuple(_build(OutputPair, output) for output in described["outputs"]),
    )
