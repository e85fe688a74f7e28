"""The benchmarks of scripts/bench. Each module has `measure(gpu)`, which yields `Figure`s.

`gpu` is the tests' `Gpu`, in an empty folder. A time is always a ratio to a baseline of the same
run.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    at_most: float | None = None
    unit: str = ""

    @property
    def is_met(self) -> bool:
        return self.at_most is None or self.value <= self.at_most


class NotMeasured(Exception):
    """Raised by a benchmark that lacks something on this machine, with what that is."""
