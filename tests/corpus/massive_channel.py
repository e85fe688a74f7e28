"""Bug: a steering scale is frozen, in a bfloat16 residual of which one channel dwarfs the rest."""

import torch

from common import FIXED, graphed, show, zeros

x = zeros(2, 64, dtype=torch.bfloat16)
direction = (torch.randn(64) / 2).to(torch.bfloat16).cuda()
strength = 1.0


def steer():
    return torch.add(x, direction, alpha=strength)


run = graphed(steer)
for strength in (1.0, 3.0, 3.0):  # noqa: B007
    residual = torch.randn(2, 64)
    residual[:, 7] = 2000
    x.copy_(residual)
    if FIXED:
        run = graphed(steer)
    show(run())
