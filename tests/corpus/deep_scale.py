"""Bug: a layer's scale is frozen, by less than the worst rounding of a deep bfloat16 model."""

import torch

from common import FIXED, Tower, bucketed, show

SCALED_LAYER = 14
tower = Tower(24, torch.bfloat16)
scale = torch.ones(1, dtype=torch.bfloat16).cuda()
host_scale = 1.0


def forward(x):
    x = tower(x, stop=SCALED_LAYER)
    change = tower(x, start=SCALED_LAYER, stop=SCALED_LAYER + 1) - x
    return tower(x + change * (scale if FIXED else host_scale), start=SCALED_LAYER + 1)


run = bucketed(forward, (8,), Tower.WIDTH, torch.bfloat16, padding=0.0)
for host_scale in (1.0, 1.0, 0.75):
    scale.fill_(host_scale)
    show(run(torch.randn(3, Tower.WIDTH)))
