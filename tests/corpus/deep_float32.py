"""Correct: 32 float32 layers, padded with NaN. Other summation orders add up to some noise."""

import torch

from common import Tower, bucketed, show

run = bucketed(Tower(32, torch.float32), (16,), Tower.WIDTH, padding=float("nan"))
for size in (1, 5):
    show(run(torch.randn(size, Tower.WIDTH)))
