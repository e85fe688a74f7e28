"""Bug: a threshold is frozen, and compared with float16 values that padding has made noisy."""

import torch

from common import FIXED, bucketed, norm, show, weight

WIDTH = 256
layers = [weight(WIDTH, WIDTH, torch.float16) for _ in range(6)]
threshold = 0.0


def forward(x):
    for layer in layers:
        x = norm(x @ layer)
    return x > threshold


run = bucketed(forward, (16,), WIDTH, torch.float16)
for threshold in (0.0, 0.0, 1.0):
    if FIXED and threshold:
        run = bucketed(forward, (16,), WIDTH, torch.float16)
    show(run(torch.randn(4, WIDTH)))
