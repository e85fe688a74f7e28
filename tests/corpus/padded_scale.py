"""Bug: the int8 scale is taken over the whole bucket, whose padding holds an old, large row."""

import torch

from common import FIXED, bucketed, show


def quantise(x):
    return (x / x.abs().amax() * 127).round().to(torch.int8)


run = bucketed(quantise, (2, 4, 8), 48, padding=0.0 if FIXED else None)
for size in (3, 2, 7, 4, 5, 2):
    batch = torch.randn(size, 48)
    if size == 7:
        batch[-1] *= 5
    show(run(batch))
