"""Damages a report and its values at random, mostly in ways that get past the first checks."""

import copy
import json
import random
from pathlib import Path

from .synthetic import checksum, values_of
from .values import BLOB_HEADER, FILE_HEADER, decompress

NUMBERS = [0, 1, 2, 3, 4, 7, 8, 24, 47, 48, 255, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**53]
STRAYS = [None, True, -1, 0.5, "", "0", "3fffffffffffffff", [], {}, [[]]]
WORDS = [
    ["kernel", "upload", "download", "copy", "memset", "other"],
    ["allocation", "window", "block", "tensor", "call"],
    ["unknown", "read", "write"],
    ["bool", "int8", "uint16", "int64", "float8_e5m2", "bfloat16", "float32", "float64"],
]
FLAGS = ["dropped", "incomplete", "beside_capture", "host_visible", "concurrent"]
PATTERNS = [b"\0" * 8, b"\xff" * 8, b"\0\0\x80\x7f", b"\xff\xff\x7f\x7f", b"\1\0\0\0"]


def _places(value):
    """Every container inside a record, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _mutate_field(records: list, chance: random.Random) -> None:
    places = list(_places(chance.choice(records)))
    if not places:
        return
    holder, key = chance.choice(places)
    value, roll = holder[key], chance.random()
    alike = [other[at] for other, at in _places(chance.choice(records)) if at == key]
    if roll < 0.1:
        del holder[key]
    elif roll < 0.15:
        holder[key] = copy.deepcopy(chance.choice(STRAYS))
    elif roll < 0.25 and isinstance(holder, dict):
        holder[chance.choice(FLAGS)] = True
    elif roll < 0.5 and alike:
        holder[key] = copy.deepcopy(chance.choice(alike))
    elif isinstance(value, int):
        holder[key] = chance.choice([*NUMBERS, value + 1, value - 1, value * 2, value // 2])
    elif isinstance(value, list) and value:
        value.append(copy.deepcopy(chance.choice(value)))
    elif key == "at" and isinstance(value, str):
        holder[key] = f"{int(value or '0', 16) + chance.choice([1, 2, 4, 64, 4096]):x}"
    elif isinstance(value, str):
        holder[key] = chance.choice(next((set_ for set_ in WORDS if value in set_), ["1", "2"]))


def _mutate_order(records: list, chance: random.Random) -> None:
    start = chance.randrange(len(records))
    stretch = slice(start, start + chance.choice([1, 1, 2, 10]))
    moved = copy.deepcopy(records[stretch])
    if chance.random() < 0.6 and len(moved) < len(records):
        del records[stretch]
    if chance.random() < 0.6:
        target = chance.randrange(len(records))
        records[target:target] = moved


def _mutate_blob(records: list, values: bytearray, chance: random.Random) -> None:
    """Adds a changed copy of an output's blob, with a checksum that fits."""
    outputs = [output for record in records for output in record.get("out", []) if output[1]]
    output = chance.choice(outputs)
    header = list(BLOB_HEADER.unpack_from(values, output[1]))
    stored = bytes(values[output[1] + BLOB_HEADER.size :][: header[2]])
    data = bytearray(decompress(stored) if header[7] else stored)
    for _ in range(chance.choice([0, 1, 8])):
        at = chance.randrange(len(data)) // 4 * 4
        data[at : at + 8] = (chance.choice([*PATTERNS, chance.randbytes(8)]) * 2)[: len(data) - at]
    header[0], header[2], header[7] = checksum(bytes(data)), len(data), 0
    if chance.random() < 0.3:
        field = chance.choice([3, 4, 5, 6])
        header[field] = chance.choice(NUMBERS[:15]) if field < 5 else chance.randrange(17)
    output[1], output[-1] = len(values), "1"
    values += BLOB_HEADER.pack(*header) + data


def _scramble(data: bytearray, start: int, chance: random.Random) -> None:
    for _ in range(chance.choice([1, 4, 64])):
        data[chance.randrange(start, len(data))] = chance.randrange(256)


def mutate(source: Path, target: Path, chance: random.Random) -> None:
    """Writes a damaged copy of the report `source` and of its values."""
    report, values = json.loads(source.read_text()), bytearray(values_of(source).read_bytes())
    records = report["records"]
    for _ in range(chance.choice([0, 0, 1, 6])):
        _mutate_blob(records, values, chance)
    for _ in range(chance.choice([0, 1, 1, 2, 4])):
        chance.choice([_mutate_field] * 4 + [_mutate_order])(records, chance)
    text = bytearray(json.dumps(report).encode())
    roll = chance.random()
    if roll < 0.05:
        _scramble(text, 0, chance)
    elif roll < 0.15:
        _scramble(values, FILE_HEADER.size, chance)
    elif roll < 0.25:
        del text[chance.randrange(len(text)) :]
    target.write_bytes(text)
    values_of(target).write_bytes(values)
