"""Inconclusive: the runs seed their weights differently, so they upload different models."""

import torch

from common import REPLAY, Tower, graphed, show, zeros

batches = torch.randn(3, 4, Tower.WIDTH)
torch.manual_seed(2 if REPLAY else 1)
tower, x = Tower(2, torch.float32), zeros(4, Tower.WIDTH)
run = graphed(lambda: tower(x))
for batch in batches:
    x.copy_(batch)
    show(run())
