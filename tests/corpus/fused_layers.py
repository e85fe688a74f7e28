"""Correct: in float16, the graph uses fused kernels where the eager run spells the steps out."""

import torch
from torch.nn.functional import layer_norm, silu

from common import REPLAY, graphed, show, weight, zeros

layers = [(weight(32, 64, torch.float16), weight(64, 32, torch.float16)) for _ in range(3)]
batch = zeros(4, 32, dtype=torch.float16)


def fused(x, up, down):
    return torch.addmm(x, silu(layer_norm(x, (32,)) @ up), down)


def unfused(x, up, down):
    centred = x - x.mean(-1, keepdim=True)
    hidden = centred * torch.rsqrt((centred * centred).mean(-1, keepdim=True) + 1e-5) @ up
    return x + hidden * torch.sigmoid(hidden) @ down


def forward():
    x = batch
    for up, down in layers:
        x = (fused if REPLAY else unfused)(x, up, down)
    return x


run = graphed(forward)
for _ in range(4):
    batch.copy_(torch.randn(4, 32).half())
    show(run())
