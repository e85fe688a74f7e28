"""Inconclusive: the replay run agrees for three steps and ends, while the eager run does six."""

import torch

from common import REPLAY, Tower, bucketed, show

run = bucketed(Tower(2, torch.float32), (4,), Tower.WIDTH)
for _ in range(3 if REPLAY else 6):
    show(run(torch.randn(4, Tower.WIDTH)))
