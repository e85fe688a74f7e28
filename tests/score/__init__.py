"""Seeded fault injection on a transformer decoder, and the score of phasediff. See docs/score.md.

`truth` and `serve` are programs for PyTorch's Python, and use `model`, `serving` and `surgery`.
The other modules need no PyTorch.
"""
