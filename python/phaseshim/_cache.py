"""A cache that keeps the most recently used values, up to a size in bytes."""

import operator
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple


class CacheInfo(NamedTuple):
    hits: int
    misses: int
    bytes: int
    limit: int


class SizedCache:
    def __init__(self, limit: int) -> None:
        if not hasattr(limit, "__index__"):
            raise TypeError(f"cache_bytes must be an int, not {limit!r}")
        self._limit = operator.index(limit)
        if self._limit < 0:
            raise ValueError(f"cache_bytes must be 0 or more, not {limit}")
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._hits = self._misses = self._bytes = 0

    def get(self, key: Hashable) -> Any:
        if key not in self._entries:
            self._misses += 1
            return None
        self._hits += 1
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Hashable, value: Any, size: int) -> None:
        """A value that is larger than the whole cache pushes nothing out."""
        if size > self._limit:
            return
        self._entries[key] = value, size
        self._bytes += size
        while self._bytes > self._limit:
            _, (_, freed) = self._entries.popitem(last=False)
            self._bytes -= freed

    def clear(self) -> None:
        self._entries.clear()
        self._bytes = 0

    def info(self) -> CacheInfo:
        return CacheInfo(self._hits, self._misses, self._bytes, self._limit)
