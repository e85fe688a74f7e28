"""The forms that users keep JSON files in. Each test of a kind of file goes through them all."""

import ctypes
import gzip
import json
import struct
from collections.abc import Callable
from pathlib import Path

from .values import _zstd


def zstd(data: bytes) -> bytes:
    room = ctypes.create_string_buffer(len(data) + len(data) // 64 + 128)
    sizes = ctypes.c_size_t(len(room)), ctypes.c_size_t(len(data))
    length = _zstd().ZSTD_compress(room, sizes[0], data, sizes[1], 3)
    return room.raw[:length]


def _in_two(pack: Callable[[bytes], bytes], data: bytes) -> bytes:
    return pack(data[: len(data) // 2]) + pack(data[len(data) // 2 :])


# Each with the suffix that its tool adds. pzstd starts with a frame that is to be skipped.
PACKINGS: dict[str, tuple[str, Callable[[bytes], bytes]]] = {
    "gzip": (".gz", gzip.compress),
    "zstd": (".zst", zstd),
    "gzip-members": (".gz", lambda data: _in_two(gzip.compress, data)),
    "pzstd": (".zst", lambda data: struct.pack("<III", 0x184D2A50, 4, 0) + _in_two(zstd, data)),
    "gzip-padded": (".gz", lambda data: gzip.compress(data) + bytes(512)),
    "gzip-under-its-old-name": ("", gzip.compress),
}

REWRITES: dict[str, Callable[[str], str]] = {
    "indented": lambda text: json.dumps(json.loads(text), indent="\t", ensure_ascii=False),
    "one-line": lambda text: text.replace("\n", ""),
    "key-sorted": lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
    "keys-reversed": lambda text: json.dumps(
        json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    ),
    "numbers-as-floats": lambda text: json.dumps(json.loads(text, parse_int=float)),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank-lines": lambda text: "\n\n" + text.replace("\n", " \n\n"),
}

FORMS = [*REWRITES, *PACKINGS]


def resave(path: Path, form: str) -> Path:
    """Replaces the file, and gives its new path."""
    data = path.read_bytes()
    suffix, pack = PACKINGS.get(form) or ("", lambda data: REWRITES[form](data.decode()).encode())
    path.unlink()
    new = path.with_name(path.name + suffix)
    new.write_bytes(pack(data))
    return new
