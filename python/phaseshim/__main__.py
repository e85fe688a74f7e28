"""The `phasediff` command of a wheel, which turns into the C program."""

import os
import signal
import sys
from pathlib import Path

from ._library import locate


def _first_environment() -> dict[bytes, bytes]:
    """Python adds LC_CTYPE to its own, and a recorded program must not see a difference."""
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    parts = (entry.partition(b"=") for entry in entries)
    return {name: value for name, equals, value in parts if name and equals}


def main() -> None:
    # Python ignores these, and every program from here on would too.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    program = locate("phasediff")
    try:
        os.execve(program, ["phasediff", *sys.argv[1:]], _first_environment())
    except OSError as error:
        print(f"phasediff: {error}; install phaseshim again", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
