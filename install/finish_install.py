"""The end of `meson install`: seals the manifest, and lets the loader find the bare name."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from write_manifest import seal


def say(advice: str) -> None:
    """Meson 1.0 keeps what an install script prints to itself, so the terminal is told too."""
    print(advice)
    if not sys.stdout.isatty():
        with contextlib.suppress(OSError), open("/dev/tty", "w") as terminal:
            print(advice, file=terminal)


def is_searched(ldconfig: str, folder: Path) -> bool:
    listing = subprocess.run([ldconfig, "-NXv"], capture_output=True, text=True, check=False)
    searched = [line.split(":")[0] for line in listing.stdout.splitlines() if line.startswith("/")]
    return any(folder.samefile(each) for each in searched)


def tell_loader(libraries: Path) -> None:
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
    if not ldconfig or not is_searched(ldconfig, libraries):
        say(
            f"The loader does not look in {libraries}. For the bare LD_PRELOAD=libphaseshim.so, "
            "add it to LD_LIBRARY_PATH. phasediff run and record work without that."
        )
    elif subprocess.run([ldconfig], check=False).returncode != 0:
        say("For the bare LD_PRELOAD=libphaseshim.so, run: sudo ldconfig")


def main() -> None:
    staging = os.environ.get("DESTDIR", "")
    home = Path(staging + sys.argv[1])
    seal(home)
    if not staging:
        tell_loader(home.parent)


if __name__ == "__main__":
    main()
