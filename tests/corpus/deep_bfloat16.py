"""Correct: 32 bfloat16 layers, padded with old rows. Rounding noise grows to a few per cent."""

import torch

from common import Tower, bucketed, show

run = bucketed(Tower(32, torch.bfloat16), (8,), Tower.WIDTH, torch.bfloat16)
for size in (6, 2):
    show(run(torch.randn(size, Tower.WIDTH)))
