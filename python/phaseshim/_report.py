"""Report, a thin layer over the C reader of phaseshim_report.h."""

from __future__ import annotations

import ctypes
import functools
import importlib
import json
import operator
import os
import threading
import weakref
from collections.abc import Iterable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

from ._cache import CacheInfo, SizedCache
from ._library import Error, encode, load
from ._operations import Operation, Pairing, operation_from, pairing_from

_INPUT, _OUTPUT, _OUTPUT_BEFORE = range(3)
_MAX_RANK = 8
_CRITERIA = ("id", "step", "replay", "graph", "name", "range", "kind")

Numbers = int | range | str | None
# A numpy.ndarray. NumPy is imported only when an array is first asked for.
Array = Any


class NotFound(Error, LookupError):
    """The report has no such operation, step, kernel or range. The text lists the nearest."""


class NotKept(Error):
    """The run did not keep these values. The text says why, and how a second run keeps them."""


_ERRORS = {-2: NotFound, -3: NotKept}


class _Filter(ctypes.Structure):
    _fields_ = tuple((criterion, c_char_p) for criterion in _CRITERIA)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("bytes", c_uint64),
        ("dtype", c_char_p),
        ("shape", c_uint64 * _MAX_RANK),
        ("rank", c_uint32),
    )


_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "report_error": (c_char_p,),
    "report_open": (c_int, c_char_p, POINTER(c_void_p)),
    "report_close": (None, c_void_p),
    "report_free": (None, c_void_p),
    "report_select": (c_int, c_void_p, POINTER(_Filter), POINTER(c_void_p), POINTER(c_size_t)),
    "report_describe": (c_int, c_void_p, c_uint32, POINTER(c_void_p)),
    "report_count": (c_int, c_void_p, c_uint32, c_int, POINTER(c_uint32)),
    "report_tensor": (c_int, c_void_p, c_uint32, c_int, c_uint32, c_char_p, POINTER(_Tensor)),
    "report_map": (c_int, c_void_p, c_void_p, POINTER(_Filter), POINTER(c_void_p)),
}


@functools.cache
def _reader() -> ctypes.CDLL:
    return load("libphaseshim-report.so.0", _SIGNATURES)


def _check(status: int) -> None:
    if status != 0:
        text = _reader().phaseshim_report_error().decode(errors="replace")
        raise _ERRORS.get(status, Error)(text)


def _take_json(text: c_void_p) -> Any:
    try:
        return json.loads(ctypes.cast(text, c_char_p).value or b"")
    finally:
        _reader().phaseshim_report_free(text)


def _criterion_text(criterion: str, value: object) -> bytes | None:
    if value is None:
        return None
    if isinstance(value, str) or criterion in ("name", "range", "kind"):
        return encode(value, criterion)  # type: ignore[arg-type]
    if isinstance(value, range):
        if value.step != 1 or not value:
            raise ValueError(f"{criterion} must be a range of consecutive numbers, not {value!r}")
        return f"{value.start}-{value[-1]}".encode()
    if not hasattr(value, "__index__"):
        raise TypeError(f"{criterion} must be an int, a range or a str, not {value!r}")
    return str(operator.index(value)).encode()


def _filter(*values: object) -> _Filter:
    return _Filter(*map(_criterion_text, _CRITERIA, values))


def _import(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Error(f"{purpose}; install it with pip install {module}") from None


def _numpy_dtype(name: str) -> Any:
    if name == "bfloat16" or name.startswith("float8"):
        purpose = f'a {name} array needs ml_dtypes, unless dtype="uint8" asks for its bytes'
        return getattr(_import("ml_dtypes", purpose), name)
    return name


def _dtype_text(dtype: object) -> bytes | None:
    """Takes a name, or a type of NumPy, ml_dtypes or PyTorch."""
    if dtype is None:
        return None
    return encode(str(getattr(dtype, "__name__", dtype)).removeprefix("torch."), "dtype")


class Report:
    """A recording: its operations, and the tensors that they read and wrote.

    Arrays are read-only, since the most recently used are kept, up to `cache_bytes` in all.
    """

    def __init__(self, path: str | os.PathLike[str], *, cache_bytes: int = 256 << 20) -> None:
        self._cache = SizedCache(cache_bytes)
        self.path = os.fspath(path)
        name = os.fsencode(path)
        if b"\0" in name:
            raise ValueError(f"path {self.path!r} holds a NUL character")
        self._lock = threading.RLock()
        self._open_handle = c_void_p()
        _check(_reader().phaseshim_report_open(name, byref(self._open_handle)))
        self._close = weakref.finalize(self, _reader().phaseshim_report_close, self._open_handle)
        self._close.atexit = False

    def ops(
        self,
        name: str | None = None,
        *,
        id: Numbers = None,
        range: str | None = None,
        step: Numbers = None,
        replay: Numbers = None,
        graph: Numbers = None,
        kind: str | None = None,
    ) -> list[Operation]:
        """The operations that pass every filter, in order.

        `name` is a glob for a kernel's full or short name, and `range` one for an NVTX range or a
        module's path. `replay` and `graph` pick operations inside graph launches.
        """
        wanted = _filter(id, step, replay, graph, name, range, kind)
        found, count = c_void_p(), c_size_t()
        with self._lock:
            _check(_reader().phaseshim_report_select(self._handle, wanted, found, count))
            ids = ctypes.cast(found, POINTER(c_uint32))[: count.value]
            _reader().phaseshim_report_free(found)
            return [self.op(each) for each in ids]

    def op(self, id: int) -> Operation:
        """The operation with this id, as phasediff gives it."""
        text = c_void_p()
        with self._lock:
            _check(_reader().phaseshim_report_describe(self._handle, self._id(id), text))
        return operation_from(_take_json(text))

    def intermediates(
        self, ids: Iterable[int | Operation], *, dtype: object = None, before: bool = False
    ) -> dict[int, list[Array]]:
        """An array for each output of each operation. With `dtype`, the bytes are read as that.

        With `before`, it is the output's memory as the operation found it.
        """
        return self._arrays(ids, _OUTPUT_BEFORE if before else _OUTPUT, dtype)

    def inputs(
        self, ids: Iterable[int | Operation], *, dtype: object = None
    ) -> dict[int, list[Array]]:
        """An array for each input of each operation, as the operation found it."""
        return self._arrays(ids, _INPUT, dtype)

    def input(self, id: int | Operation, number: int = 0, *, dtype: object = None) -> Array:
        """One input alone, for an operation whose weights were too large to keep."""
        return self._array(self._id(id), _INPUT, number, _dtype_text(dtype))

    def output(self, id: int | Operation, number: int = 0, *, dtype: object = None) -> Array:
        """One output alone."""
        return self._array(self._id(id), _OUTPUT, number, _dtype_text(dtype))

    def mapping(
        self,
        eager: Report | str | os.PathLike[str],
        name: str | None = None,
        *,
        id: Numbers = None,
        range: str | None = None,
        step: Numbers = None,
        replay: Numbers = None,
        graph: Numbers = None,
        kind: str | None = None,
    ) -> list[Pairing]:
        """Each operation of the eager run, with its counterpart in this one, output by output.

        The filters are those of `ops`. `replay` and `graph` apply to the counterpart.
        """
        other = eager if isinstance(eager, Report) else Report(eager)
        wanted, text = _filter(id, step, replay, graph, name, range, kind), c_void_p()
        # One order for all threads, so that two opposite mappings cannot wait for each other.
        first, second = sorted((self, other), key=hash)
        with first._lock, second._lock:
            _check(_reader().phaseshim_report_map(other._handle, self._handle, wanted, text))
        return [pairing_from(pair) for pair in _take_json(text)]

    def cache_info(self) -> CacheInfo:
        with self._lock:
            return self._cache.info()

    def close(self) -> None:
        """Frees the report now. Arrays that it gave out stay valid."""
        with self._lock:
            self._cache.clear()
            self._close()

    def __enter__(self) -> Report:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Report({self.path!r})"

    @property
    def _handle(self) -> c_void_p:
        if not self._close.alive:
            raise Error("the report is closed")
        return self._open_handle

    def _id(self, given: int | Operation) -> int:
        if not isinstance(given, Operation) and not hasattr(given, "__index__"):
            raise TypeError(f"an id must be an int or an Operation, not {given!r}")
        number = given.id if isinstance(given, Operation) else operator.index(given)
        # ctypes would wrap it round to another operation. The filter refuses it by name.
        return number if 0 <= number < 2**32 else self.ops(id=number)[0].id

    def _arrays(
        self, ids: Iterable[int | Operation], role: int, dtype: object
    ) -> dict[int, list[Array]]:
        if isinstance(ids, (str, bytes)) or not isinstance(ids, Iterable):
            raise TypeError(f"ids must be a list of ids or operations, not {ids!r}")
        arrays, count, name = {}, c_uint32(), _dtype_text(dtype)
        for each in map(self._id, ids):
            with self._lock:
                _check(_reader().phaseshim_report_count(self._handle, each, role, count))
            arrays[each] = [self._array(each, role, n, name) for n in range(count.value)]
        return arrays

    def _array(self, id: int, role: int, number: int, dtype: bytes | None) -> Array:
        if not 0 <= operator.index(number) < 2**32:
            raise NotFound(f"inputs and outputs count from 0, so there is no number {number}")
        with self._lock:
            key = id, role, number, dtype
            array = self._cache.get(key)
            if array is None:
                array = self._fetch(id, role, number, dtype)
                self._cache.put(key, array, max(array.nbytes, 1))
        # A view, so that a caller who reshapes it in place leaves the cached one alone.
        return array.view()

    def _fetch(self, id: int, role: int, number: int, dtype: bytes | None) -> Array:
        numpy, tensor = _import("numpy", "an array needs NumPy"), _Tensor()
        _check(_reader().phaseshim_report_tensor(self._handle, id, role, number, dtype, tensor))
        try:
            data = (ctypes.c_char * tensor.bytes).from_address(tensor.data).raw
        finally:
            _reader().phaseshim_report_free(tensor.data)
        flat = numpy.frombuffer(data, _numpy_dtype(tensor.dtype.decode()))
        return flat.reshape(tensor.shape[: tensor.rank])
