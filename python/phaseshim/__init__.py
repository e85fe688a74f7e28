"""phaseshim finds the first kernel that goes wrong when a program runs under CUDA graphs."""

__version__ = "0.1.0"
