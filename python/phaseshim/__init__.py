"""phaseshim finds the first kernel that goes wrong when a program runs under CUDA graphs."""

from ._checker import PhaseChecker
from ._library import Error
from ._marks import Annotation, annotate, arm
from ._operations import Operation
from ._report import NotFound, NotKept, Report

__all__ = [
    "Annotation",
    "Error",
    "NotFound",
    "NotKept",
    "Operation",
    "PhaseChecker",
    "Report",
    "annotate",
    "arm",
]
__version__ = "0.1.0"
