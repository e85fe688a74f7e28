"""Where things are. A bundle is laid out like a checkout, so these hold in both."""

import json
import os
import shutil
from pathlib import Path

REPO = Path(__file__).absolute().parents[2]
# Not resolved: the scripts use a link where the real path is one that LD_PRELOAD cannot hold.
BUILD = Path(os.environ.get("PHASESHIM_BUILD") or REPO / "build").absolute()
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("PHASESHIM_CACHE") or _USER_CACHE / "phaseshim").absolute()

PRELOAD = BUILD / "libphaseshim.so"
CORE = BUILD / "libphaseshim-core.so"
PHASEDIFF = BUILD / "phasediff"
ON_STANDIN = REPO / "scripts/on-standin"
REPORT_SCHEMA = REPO / "docs/report.schema.json"

IN_CHECKOUT = (REPO / "meson.build").exists()


def program(name: str) -> Path:
    """A program of tests/programs: the script itself for "x.py", what Meson built for "x"."""
    return (REPO if name.endswith(".py") else BUILD) / "tests/programs" / name


def toolkit() -> Path:
    """The CUDA toolkit that the build uses. A bundle has none."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    given = next(option["value"] for option in options if option["name"] == "toolkit")
    return Path(given or Path(shutil.which("nvcc")).parents[1])
