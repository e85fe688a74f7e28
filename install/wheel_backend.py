"""pip's build backend: meson-python builds the wheel, and auditwheel adds its libraries.

Doing both here makes `pip install` of a git URL give what `pip wheel` gives. The manifest is
sealed last, since auditwheel rewrites the binaries.
"""

import importlib.metadata
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mesonpy

from licences import copy_licences, output_of, stem
from write_manifest import seal

HOME = "phaseshim/home"
Settings = dict[str, Any] | None

get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist
get_requires_for_build_wheel = mesonpy.get_requires_for_build_wheel


def _with_headers(settings: Settings) -> Settings:
    """Names the headers of NVIDIA's wheels first, so that the user's own -Dtoolkit wins."""
    try:
        runtime = importlib.metadata.distribution("nvidia-cuda-runtime")
    except importlib.metadata.PackageNotFoundError:
        return settings
    given = (settings or {}).get("setup-args", [])
    arguments = [f"-Dtoolkit={runtime.locate_file('nvidia/cu13')}"]
    arguments += [given] if isinstance(given, str) else given
    return {**(settings or {}), "setup-args": arguments}


def _run(tool: str, *arguments: str | Path, into: Path) -> Path:
    """Gives the one file or folder that the tool makes."""
    into.mkdir()
    where = "--wheel-dir" if tool == "auditwheel" else "-d"
    subprocess.run([sys.executable, "-m", tool, *arguments, where, into], check=True)
    (made,) = into.iterdir()
    return made


def _originals(plain_home: Path, repaired_home: Path) -> set[Path]:
    """The system's files for the libraries that auditwheel has copied."""
    carried = set(map(stem, (repaired_home / "lib").iterdir()))
    listing = "".join(output_of("ldd", file) for file in plain_home.iterdir())
    needed = map(Path, re.findall(r"=> (/.*) \(0x", listing))
    return {library for library in needed if stem(library) in carried}


def _tag_for_any_python(contents: Path) -> None:
    """meson-python takes any .so for an extension module, but these are loaded with ctypes."""
    (description,) = contents.glob("*.dist-info/WHEEL")
    text = re.sub(r"(?m)^Tag: \w+-\w+-", "Tag: py3-none-", description.read_text())
    description.write_text(text)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    return str(mesonpy.build_sdist(sdist_directory, _with_headers(config_settings)))


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        plain = work / mesonpy.build_wheel(name, _with_headers(config_settings))
        repaired = _run("auditwheel", "repair", "--lib-sdir=/home/lib", plain, into=work / "whole")
        plain_home = _run("wheel", "unpack", plain, into=work / "before") / HOME
        contents = _run("wheel", "unpack", repaired, into=work / "after")
        copy_licences(contents / HOME, _originals(plain_home, contents / HOME))
        seal(contents / HOME)
        _tag_for_any_python(contents)
        wheel = _run("wheel", "pack", contents, into=work / "sealed")
        Path(wheel_directory, wheel.name).write_bytes(wheel.read_bytes())
        return wheel.name
