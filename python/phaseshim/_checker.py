"""PhaseChecker, a thin layer over the C API."""

import ctypes
import enum
import itertools
import operator
import re
import sys
import weakref
from typing import Any, Literal

from ._library import Error, check, decode, encode, library

_CURRENT_DEVICE = -1
_RECORD_AND_CONTINUE = 1
_LOG_UPDATES = 2


def _torch_cuda() -> Any:
    """torch.cuda, if the program uses it. Importing it here would cost seconds."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda and cuda.is_available() else None


def _device_ordinal(device: object) -> int:
    match = re.fullmatch(r"cuda|(?:cuda:)?(\d{1,6})", "cuda" if device is None else str(device))
    if not match:
        raise ValueError(f"device must be a CUDA device, such as 0 or 'cuda:0', not {device!r}")
    if match[1]:
        return int(match[1])
    cuda = _torch_cuda()
    return int(cuda.current_device()) if cuda else _CURRENT_DEVICE


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        described = stream.__cuda_stream__
        return int((described() if callable(described) else described)[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, ctypes.c_void_p):
        return handle.value or 0
    if isinstance(handle, (str, float)) or not hasattr(handle, "__int__"):
        raise TypeError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return int(handle)


def _phase_number(phase: int) -> int:
    try:
        number = operator.index(phase)
    except TypeError:
        raise TypeError(f"a phase must be an int or an IntEnum, not {phase!r}") from None
    if not -(2**31) <= number < 2**31:
        raise ValueError(f"phase {number} does not fit in an int32")
    return number


class PhaseChecker:
    """Checks on the device that updates run in the order the program means, in replays too.

    Asserts start off, so warm-up and capture may break the order; `enable_assert` turns them on.
    A violation prints one line. With `on_violation="trap"` it then raises a device-side assert,
    and with `"record"` the program goes on. `log` prints each call of `update`.

    Kernels go on the `stream` given to a call, else on the one given here, else on PyTorch's
    current stream, else on the legacy default stream.
    """

    def __init__(
        self,
        initial_phase: int = 0,
        *,
        device: object = None,
        stream: object = None,
        name: str = "checker",
        on_violation: Literal["trap", "record"] = "trap",
        log: bool = False,
    ) -> None:
        if on_violation not in ("trap", "record"):
            raise ValueError(f"on_violation must be 'trap' or 'record', not {on_violation!r}")
        flags = _RECORD_AND_CONTINUE * (on_violation == "record") | _LOG_UPDATES * bool(log)
        self._default_stream = stream
        self._device = _device_ordinal(device)
        self._members: dict[int, enum.Enum] = {}
        self._open_handle = ctypes.c_void_p()
        arguments = encode(name, "name"), self._device, _phase_number(initial_phase), flags
        check(library().phaseshim_checker_create(*arguments, ctypes.byref(self._open_handle)))
        self._destroy = weakref.finalize(
            self, library().phaseshim_checker_destroy, self._open_handle
        )
        self._destroy.atexit = False
        self._learn(initial_phase)

    def update(
        self, expect_phase: int, next_phase: int, caller_name: str = "", *, stream: object = None
    ) -> None:
        """Launches the assert, which stores `next_phase` even on a mismatch. It can be captured."""
        phases = self._learn(expect_phase), self._learn(next_phase)
        caller = encode(caller_name, "caller_name")
        check(
            library().phaseshim_checker_update(self._handle, *phases, caller, self._stream(stream))
        )

    def enable_assert(self, *, stream: object = None) -> None:
        """Turns asserts on, in graphs captured earlier too, and restores the initial phase."""
        check(library().phaseshim_checker_enable_assert(self._handle, self._stream(stream)))

    def reset(self, *, stream: object = None) -> None:
        """Restores the initial phase, and leaves asserts as they are."""
        check(library().phaseshim_checker_reset(self._handle, self._stream(stream)))

    def close(self) -> None:
        """Gives the checker up. Graphs that hold its updates can still be replayed."""
        self._destroy()

    @property
    def phase(self) -> int:
        """Read from the device, after waiting for the stream."""
        return self._read()[0]

    @property
    def assert_enabled(self) -> bool:
        """Read from the device, after waiting for the stream."""
        return bool(self._read()[1])

    @property
    def violations(self) -> int:
        """How many updates have failed. Read from the device, after waiting for the stream."""
        return self._read()[2]

    @property
    def caller_tags(self) -> dict[str, int]:
        """Each caller's tag, counted from 1 in the order of their first updates."""
        names = (library().phaseshim_checker_caller(self._handle, n) for n in itertools.count(1))
        known = itertools.takewhile(lambda name: name is not None, names)
        return {decode(name): tag for tag, name in enumerate(known, 1)}

    @property
    def _handle(self) -> ctypes.c_void_p:
        if not self._destroy.alive:
            raise Error("the checker is closed")
        return self._open_handle

    def _stream(self, given: object) -> int:
        stream = self._default_stream if given is None else given
        if stream is None and (cuda := _torch_cuda()):
            stream = cuda.current_stream(None if self._device == _CURRENT_DEVICE else self._device)
        return 0 if stream is None else _stream_handle(stream)

    def _read(self) -> tuple[int, int, int]:
        phase, enabled, count = ctypes.c_int32(), ctypes.c_int(), ctypes.c_uint64()
        outputs = map(ctypes.byref, (phase, enabled, count))
        check(library().phaseshim_checker_read(self._handle, self._stream(None), *outputs))
        return phase.value, enabled.value, count.value

    def _learn(self, phase: int) -> int:
        """Gives the number. An enum names all its phases, also those later given as plain ints."""
        number = _phase_number(phase)
        if isinstance(phase, enum.Enum) and self._members.get(number) is not phase:
            others = [member for member in type(phase) if member.value not in self._members]
            for member in [*others, phase]:
                if -(2**31) <= member.value < 2**31:
                    self._members[member.value] = member
                    name = encode(str(member.name), "a phase's name")
                    check(library().phaseshim_checker_name_phase(self._handle, member.value, name))
        return number
