"""Decodes a values file and computes digests as docs/format.md says, with none of the C code."""

import ctypes
import functools
import struct
from pathlib import Path
from typing import NamedTuple

from .paths import REPO

FILE_HEADER = struct.Struct("<8sQQ")
BLOB_HEADER = struct.Struct("<QQIIIBBBx")
CHUNK_DIGEST = struct.Struct("<QfffI")
FORM_VALUES = 1
WORD = 2**64


class Digest(NamedTuple):
    hash: int
    largest: float
    sum_of_squares: float
    projection: float
    specials: int


class Blob(NamedTuple):
    """A snapshot, which has either `values` or `digests`."""

    size: int
    values: bytes | None
    digests: list[Digest] | None
    row_bytes: int
    chunk_bytes: int
    dtype: int

    @property
    def hash(self) -> int:
        if self.digests is None:
            return region_hash(self.values)
        return sum(digest.hash for digest in self.digests) % WORD


class ValuesFile:
    def __init__(self, path: Path):
        self._bytes = path.read_bytes()
        magic, schema, self.run_id = FILE_HEADER.unpack_from(self._bytes)
        assert (magic, schema) == (b"PSVALUES", 1)

    def blob(self, offset: int) -> Blob | None:
        if offset == 0:
            return None
        header = BLOB_HEADER.unpack_from(self._bytes, offset)
        _, size, stored_bytes, row_bytes, chunk_bytes, form, dtype, compressed = header
        start = offset + BLOB_HEADER.size
        data = self._bytes[start : start + stored_bytes]
        assert len(data) == stored_bytes
        data = decompress(data) if compressed else data
        if form == FORM_VALUES:
            assert len(data) == size
            return Blob(size, data, None, row_bytes, chunk_bytes, dtype)
        digests = [Digest(*fields) for fields in CHUNK_DIGEST.iter_unpack(data)]
        return Blob(size, None, digests, row_bytes, chunk_bytes, dtype)


def position_key(position: int) -> int:
    key = (position + 1) * 0x9E3779B97F4A7C15 % WORD
    key = (key ^ key >> 32) * 0xD6E8FEB86659FD93 % WORD
    return (key ^ key >> 32) | 1


def region_hash(values: bytes) -> int:
    words = struct.iter_unpack("<I", values + bytes(-len(values) % 4))
    return sum(word * position_key(index) for index, (word,) in enumerate(words)) % WORD


@functools.cache
def _zstd() -> ctypes.CDLL:
    """The library that the shim uses, since a bundle cannot carry a compiled Python package."""
    bundled = REPO / "lib/libzstd.so.1"
    zstd = ctypes.CDLL(str(bundled) if bundled.exists() else bundled.name)
    zstd.ZSTD_getFrameContentSize.restype = ctypes.c_ulonglong
    zstd.ZSTD_decompress.restype = ctypes.c_size_t
    return zstd


def decompress(frame: bytes) -> bytes:
    frame_size = ctypes.c_size_t(len(frame))
    size = _zstd().ZSTD_getFrameContentSize(frame, frame_size)
    data = ctypes.create_string_buffer(size)
    assert _zstd().ZSTD_decompress(data, ctypes.c_size_t(size), frame, frame_size) == size
    return data.raw
