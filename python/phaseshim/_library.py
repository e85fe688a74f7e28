"""Finds and loads the C libraries. `library` is the one that phaseshim.h declares."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_int, c_int32, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

# Each function's result, and then its parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "error": (c_char_p,),
    "checker_create": (c_int, c_char_p, c_int, c_int32, c_uint, POINTER(c_void_p)),
    "checker_destroy": (None, c_void_p),
    "checker_update": (c_int, c_void_p, c_int32, c_int32, c_char_p, c_void_p),
    "checker_enable_assert": (c_int, c_void_p, c_void_p),
    "checker_reset": (c_int, c_void_p, c_void_p),
    "checker_read": (c_int, c_void_p, c_void_p, *map(POINTER, (c_int32, c_int, c_uint64))),
    "checker_name_phase": (c_int, c_void_p, c_int32, c_char_p),
    "checker_caller": (c_char_p, c_void_p, c_uint32),
    "is_preloaded": (c_int,),
    "arm": (None,),
    "enter_module": (None, c_char_p),
    "leave_module": (None,),
}


class Error(RuntimeError):
    """The library or the CUDA driver refused a call."""


def locate(name: str) -> str:
    """A wheel's own file, else a build's, else the bare name for the system to find."""
    package = Path(__file__).resolve().parent
    folders = [package / "home", os.environ.get("PHASESHIM_BUILD"), package.parents[1] / "build"]
    paths = [Path(folder) / name for folder in folders if folder]
    return next((str(path) for path in paths if path.exists()), name)


def load(file: str, signatures: dict[str, tuple[Any, ...]]) -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(locate(file))
    except OSError as error:
        advice = "build or install phaseshim, or set PHASESHIM_BUILD to its build folder"
        raise Error(f"{error}; {advice}") from None
    for name, (result, *parameters) in signatures.items():
        function = getattr(loaded, f"phaseshim_{name}")
        function.restype, function.argtypes = result, parameters
    return loaded


@functools.cache
def library() -> ctypes.CDLL:
    return load("libphaseshim-api.so.0", _SIGNATURES)


def check(status: int) -> None:
    if status != 0:
        raise Error(library().phaseshim_error().decode(errors="replace"))


def encode(text: str, what: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} {text!r} holds a NUL character")
    return text.encode(errors="surrogatepass")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogatepass")
