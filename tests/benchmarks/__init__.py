"""The benchmarks of scripts/bench. Each module has `measure(gpu)`, which yields `Figure`s.

`gpu` is the tests' `Gpu`, in an empty folder. A time is always a ratio to a baseline of the same
run.
"""

from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, REPO


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    at_most: float | None = None
    unit: str = ""
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


class NotMeasured(Exception):
    """Raised by a benchmark that lacks something on this machine, with what that is."""


def program(name: str) -> Path:
    """A program of this folder: the script itself for "_x.py", what Meson built for "x"."""
    return (REPO if name.endswith(".py") else BUILD) / "tests/benchmarks" / name
