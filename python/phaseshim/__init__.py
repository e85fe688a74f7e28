"""phaseshim finds the first kernel that goes wrong when a program runs under CUDA graphs."""

from ._checker import PhaseChecker
from ._library import Error

__all__ = ["Error", "PhaseChecker"]
__version__ = "0.1.0"
