"""Correct: a softmax over logits in the hundreds magnifies the rounding of another GEMM."""

import torch

from common import bucketed, show, weight

# The classes share a large component, so that several stay likely.
head = weight(256, 40) + 400 * weight(256, 1)
values = weight(40, 16)
run = bucketed(lambda x: (x @ head).softmax(-1) @ values, (32,), 256, padding=0.0)
for size in (1, 3, 2, 5):
    show(run(torch.randn(size, 256)))
