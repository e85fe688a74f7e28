"""Counts the instructions that `launches` runs on its own thread, after its first step."""

import re
from collections import Counter
from pathlib import Path

from . import program

DRIVER = re.compile(r"/libcu(da|pti)\.so")
FIELD = re.compile(r"(c?ob|cfn|calls|totals)[=:] ?(.*)")
OUTSIDE_DRIVER = "all but the driver's"


def _read(path: Path) -> Counter:
    """A call's line is followed by one with all the instructions that were run inside it."""
    counts, fields = Counter(), {}
    for line in path.read_text().splitlines():
        if "calls" in fields:
            inside, caller = int(line.split()[1]), fields["ob"]
            callee = fields.get("cob", caller)
            inward = bool(DRIVER.search(callee)) - bool(DRIVER.search(caller))
            # The driver's own calls of libc stay its own; its callbacks into the shim do not.
            if inward > 0 or (inward < 0 and "phaseshim" in Path(callee).name):
                counts[OUTSIDE_DRIVER] -= inward * inside
            counts[fields["cfn"]] += inside
            fields = {"ob": caller}
        elif field := FIELD.match(line):
            fields[field[1]] = field[2]
    counts[OUTSIDE_DRIVER] += int(fields["totals"])
    return counts


def profile(gpu, *words, level=None) -> Counter:
    """By function, with all that it calls, and as OUTSIDE_DRIVER. No level means no shim."""
    output = gpu.folder / "callgrind"
    options = {"record": level is not None, "env": {"PHASESHIM_LEVEL": level}}
    # Under valgrind, the stand-in cannot start a compiler for kernels that it has not cached.
    gpu.run(program("launches"), *words, **options)
    gpu.run(
        *("valgrind", "--tool=callgrind", f"--callgrind-out-file={output}", "--quiet"),
        *("--compress-strings=no", "--fair-sched=yes", "--toggle-collect=measured"),
        *(program("launches"), *words),
        **options,
    )
    return _read(output)
