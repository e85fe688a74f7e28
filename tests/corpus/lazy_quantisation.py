"""Bug: gains are quantised to float8 only when dirty, and they were clean during capture."""

import torch

from common import FIXED, graphed, show, weight, zeros

gains, x = weight(1, 64), zeros(4, 64)
quantised = gains.to(torch.float8_e4m3fn)
dirty = False


def forward():
    if dirty or FIXED:
        quantised.copy_(gains)
    return (x * quantised.float()).to(torch.float8_e5m2)


run = graphed(forward)
for step in range(4):
    dirty = step == 1
    if dirty:
        gains.add_(weight(1, 64))
    x.copy_(torch.randn(4, 64))
    show(run())
