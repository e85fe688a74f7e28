"""What the tests run on: the stand-in or a real GPU, which Python, and which sanitizer."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

from .paths import BUILD, CACHE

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
