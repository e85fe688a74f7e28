"""Counts the instructions of `launches` under callgrind, leaving out those of the driver."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from . import program

DRIVER = re.compile(r"/libcu(da|pti)\.so")
FIELD = re.compile(r"(c?ob|calls|totals)[=:] ?(.*)")


@dataclass(frozen=True)
class Cost:
    """Of the steps after the first."""

    instructions: int  # On the program's thread.
    driver_calls: int
    writing: int  # Instructions on the shim's thread, in all steps.


def _read(path: Path) -> Counter:
    """A call's line is followed by one with all the instructions that were run inside it."""
    counts, caller, callee, calls = Counter(), "", None, 0
    for line in path.read_text().splitlines():
        if calls:
            inward = bool(DRIVER.search(callee or caller)) - bool(DRIVER.search(caller))
            # The driver's own calls of libc stay its own; its callbacks into the shim do not.
            if inward > 0 or (inward < 0 and "phaseshim" in Path(callee).name):
                counts["instructions"] -= inward * int(line.split()[1])
            counts["driver_calls"] += calls if inward > 0 and _is_ours(caller) else 0
            callee, calls = None, 0
        elif field := FIELD.match(line):
            match field[1]:
                case "ob":
                    caller = field[2]
                case "cob":
                    callee = field[2]
                case "calls":
                    calls = max(int(field[2].split()[0]), 1)
                case "totals":
                    counts["instructions"] += int(field[2])
    return counts


def _is_ours(library: str) -> bool:
    return Path(library).name.startswith(("libphaseshim", "launches"))


def profile(gpu, *words, level=None) -> Cost:
    """Without a level, the shim is not loaded."""
    output = gpu.folder / "callgrind"
    gpu.run(
        *("valgrind", "--tool=callgrind", f"--callgrind-out-file={output}", "--quiet"),
        *("--separate-threads=yes", "--compress-strings=no", "--fair-sched=yes"),
        *("--toggle-collect=measured", "--toggle-collect=entry_write"),
        *(program("launches"), *words),
        record=level is not None,
        env={"PHASESHIM_LEVEL": level},
    )
    paths = sorted(gpu.folder.glob("callgrind-*"))
    main, *others = map(_read, paths)
    for path in paths:
        path.unlink()
    writing = sum(other["instructions"] for other in others)
    return Cost(main["instructions"], main["driver_calls"], writing)
