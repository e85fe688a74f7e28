"""What the tests run on: the stand-in or a real GPU, which Python, and which sanitizer."""

import functools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from typing import NoReturn

import pytest

from .paths import BUILD, CACHE, IN_CHECKOUT

_CACHED_PYTHON = CACHE / "torch/bin/python"


@dataclass(frozen=True)
class Machine:
    real_gpu: bool
    pytorch_python: str | None
    asan_runtime: str | None

    @classmethod
    def detect(cls, real_gpu: bool) -> "Machine":
        users_python = _users_pytorch() if real_gpu else None
        return cls(real_gpu, users_python or _cached_pytorch(), _asan_runtime())

    @property
    def python(self) -> str:
        return self.pytorch_python or sys.executable

    @property
    def how_to_get_pytorch(self) -> str:
        if self.real_gpu:
            return "no PyTorch: put a python3 that has a CUDA build of it first on PATH"
        return "no PyTorch: install micromamba, mamba or conda, then run scripts/setup pytorch"

    def lacks(self, module: str) -> str | None:
        """Says why PyTorch's Python cannot use a module, if it cannot."""
        return _lack(self.python, module)

    def do_without(self, reason: str) -> NoReturn:
        """Skips a test for want of a framework or a model, or fails it where CI can get them."""
        if os.environ.get("CI") == "true" and IN_CHECKOUT and not self.real_gpu:
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


# Triton builds its launchers as it runs.
_LOOK_FOR_MODULE = """
import importlib.util, os, shutil, sys, sysconfig
name = sys.argv[1]
try:
    found = importlib.util.find_spec(name)
except ImportError:
    found = None
header = os.path.join(sysconfig.get_path("include"), "Python.h")
if not found:
    print(f"{sys.executable} has no {name}")
elif name == "triton" and not (any(map(shutil.which, ("gcc", "clang"))) and os.path.exists(header)):
    print(f"Triton needs a C compiler and {header}")
"""


@functools.cache
def _lack(python: str, module: str) -> str | None:
    command = [python, "-c", _LOOK_FOR_MODULE, module]
    return subprocess.check_output(command, text=True).strip() or None


def _users_pytorch() -> str | None:
    python = shutil.which("python3")
    look = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"
    if python and subprocess.run([python, "-c", look], check=False).returncode == 0:
        return python
    return None


def _cached_pytorch() -> str | None:
    # Conda clients write the history last, so an interrupted install has none.
    history = CACHE / "torch/conda-meta/history"
    if history.exists() and "::pytorch-" in history.read_text():
        return str(_CACHED_PYTHON)
    return None


def _asan_runtime() -> str | None:
    options = BUILD / "meson-info/intro-buildoptions.json"
    if not options.exists():
        return None
    values = {option["name"]: option["value"] for option in json.loads(options.read_text())}
    if "address" not in values.get("b_sanitize", ""):
        return None
    query = [os.environ.get("CC", "cc"), "-print-file-name=libasan.so"]
    return subprocess.check_output(query, text=True).strip()
