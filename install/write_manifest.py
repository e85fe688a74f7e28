"""Writes manifest.json for a build, and seals a finished installation's with its files."""

import argparse
import hashlib
import json
import re
import subprocess
from pathlib import Path
from typing import Any

NAME = "manifest.json"
SCHEMA = 1

# The oldest driver that the shim works with takes PTX up to the first of these.
DRIVER_BY_PTX = {
    (8, 4): "12.4",
    (8, 5): "12.5",
    (8, 6): "12.7",
    (8, 7): "12.8",
    (8, 8): "12.9",
    (9, 0): "13.0",
}


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def directive(path: Path, name: str) -> str:
    found = re.search(rf"^\.{name} ([\w.]+)", path.read_text(), re.MULTILINE)
    if not found:
        raise SystemExit(f"{path} has no .{name} line")
    return found[1]


def describe_image(path: Path) -> dict[str, str]:
    """The images of one set of kernels are NAME.ptx and NAME.VARIANT.ptx."""
    version = directive(path, "version")
    drivers = [driver for newest, driver in DRIVER_BY_PTX.items() if numbers(version) <= newest]
    if not drivers:
        raise SystemExit(f"{path} is PTX {version}; add its driver to {__file__}")
    return {
        "name": path.name.split(".")[0],
        "path": f"kernels/{path.name}",
        "format": "ptx",
        "architecture": directive(path, "target"),
        "minimum_driver": drivers[0],
        "sha256": sha256(path),
    }


def describe_sources(source: Path) -> dict[str, Any]:
    """Nothing for an archive, even one that was unpacked inside some other clone."""

    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(source), *words]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()

    if not (source / ".git").exists():
        return {}
    try:
        changes = git("status", "--porcelain", "--untracked-files=no")
        return {"commit": git("rev-parse", "HEAD"), "modified": bool(changes)}
    except (OSError, subprocess.CalledProcessError):
        return {}


def write(path: Path, manifest: dict[str, Any]) -> None:
    """Leaves an equal file untouched, and never shows a running program half of one."""
    text = json.dumps(manifest, indent=2) + "\n"
    if path.exists() and path.read_text() == text:
        return
    draft = path.with_suffix(".draft")
    draft.write_text(text)
    draft.chmod(0o644)
    draft.replace(path)


def oldest_glibc(files: list[Path]) -> str:
    """The newest version of a glibc symbol that any of the binaries asks for."""
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    needs = subprocess.check_output(["readelf", "--version-info", *binaries], text=True)
    versions: list[str] = re.findall(r"Name: GLIBC_([\d.]+)", needs)
    if "GLIBC_ABI_DT_RELR" in needs:
        versions.append("2.36")
    return max(versions, key=numbers)


def seal(home: Path) -> dict[str, Any]:
    """For when nothing will change again: installing, stripping and patching all rewrite files."""
    manifest: dict[str, Any] = json.loads((home / NAME).read_text())
    files = sorted(path for path in home.rglob("*") if path.is_file() and path != home / NAME)
    manifest["host"]["oldest_glibc"] = oldest_glibc(files)
    manifest["files"] = [
        {"path": str(path.relative_to(home)), "sha256": sha256(path)} for path in files
    ]
    write(home / NAME, manifest)
    return manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--host", required=True, help="its architecture")
    parser.add_argument("--build", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("images", type=Path, nargs="+")
    given = parser.parse_args()
    manifest = {
        "schema": SCHEMA,
        "version": given.version,
        "build": describe_sources(given.source) | dict(each.split("=", 1) for each in given.build),
        "host": {"architecture": given.host},
        "images": [describe_image(path) for path in given.images],
    }
    write(given.output, manifest)


if __name__ == "__main__":
    main()
