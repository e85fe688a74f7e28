"""Makes reports of any length from a short recording, by repeating its last step.

The stand-in would take hours to record ten million operations. The lines are the shim's own. Steps,
clocks, CUPTI's ids and the numbers of new tensors go on counting, and the blobs are used again.
"""

import os
import re
from pathlib import Path

import numpy

COUNTER = re.compile(r'"(step|correlation|owner)":(\d+)|"clock":\[(\d+),(\d+)\]')
IS_LAUNCH = re.compile(r'\{"t":"(op|replay|ran)"')


def _counters(text: str) -> list[tuple[str, int]]:
    found = []
    for name, number, entry, leaving in COUNTER.findall(text):
        found += [(name, int(number))] if name else [("clock", int(entry)), ("clock", int(leaving))]
    return found


def _with_blanks(text: str) -> str:
    return COUNTER.sub(lambda field: re.sub(r"\d+", "%d", field[0]), text.replace("%", "%%"))


class Repeater:
    def __init__(self, report: Path):
        self._report = report
        lines = report.read_text().splitlines(keepends=True)
        launches = [at for at, line in enumerate(lines) if IS_LAUNCH.match(line)]
        last_step = re.search(r'"step":\d+,', lines[launches[-1]])[0]
        first = next(at for at in launches if last_step in lines[at])
        step = [lines[at] for at in launches if at >= first]

        self.operations_per_step = sum('"t":"replay"' not in line for line in step)
        self._head = "".join(lines[: launches[-1] + 1])
        self._tail = "".join(lines[launches[-1] + 1 :])
        self._step = _with_blanks("".join(step))

        counters = _counters("".join(step))
        before = dict(sorted(_counters("".join(lines[:first]))))
        after = dict(sorted(counters))
        self._numbers = numpy.array([number for _, number in counters])
        self._strides = numpy.array(
            [(after[name] - before[name]) * (number > before[name]) for name, number in counters]
        )

    def write(self, path: Path, more_steps: int) -> Path:
        with path.open("w") as file:
            file.write(self._head)
            for count in range(1, more_steps + 1):
                file.write(self._step % tuple((self._numbers + count * self._strides).tolist()))
            file.write(self._tail)
        values = Path(f"{path}.values")
        values.unlink(missing_ok=True)
        os.link(f"{self._report}.values", values)
        return path
