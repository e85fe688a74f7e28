"""Bug: one element of a steering buffer is stale, at layer 14 of 24 in bfloat16 with padding."""

import torch

from common import FIXED, REPLAY, Tower, bucketed, show, zeros

STEERED_LAYER = 14
tower = Tower(24, torch.bfloat16)
steering = zeros(8, Tower.WIDTH, dtype=torch.bfloat16)
strength = torch.ones(Tower.WIDTH, dtype=torch.bfloat16).cuda()


def forward(x):
    x = tower(x, stop=STEERED_LAYER)
    return tower(torch.addcmul(x, steering[: len(x)], strength), start=STEERED_LAYER)


run = bucketed(forward, (8,), Tower.WIDTH, torch.bfloat16, padding=0.0)
for step in range(3):
    wanted = torch.zeros(3, Tower.WIDTH, dtype=torch.bfloat16)
    if step == 1:
        wanted[1, 19] = 4.0
    # The graph path skips the upload when no request is steered, so the old value stays.
    if FIXED or not REPLAY or wanted.any():
        steering[:3].copy_(wanted)
    show(run(torch.randn(3, Tower.WIDTH)))
