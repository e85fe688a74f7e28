"""phaseshim finds the first kernel that goes wrong when a program runs under CUDA graphs."""

from ._checker import PhaseChecker
from ._library import Error
from ._operations import Operation
from ._report import NotFound, NotKept, Report

__all__ = ["Error", "NotFound", "NotKept", "Operation", "PhaseChecker", "Report"]
__version__ = "0.1.0"
