"""Bug: a bfloat16 sampler's step size is frozen; each step errs by an ulp, and that adds up."""

import torch

from common import FIXED, graphed, show, weight

w = weight(32, 32, torch.bfloat16)
x = torch.randn(4, 32).to(torch.bfloat16).cuda()
start = x.clone()
size = 0.02


def advance():
    x.add_(torch.tanh(x @ w), alpha=size)


step = graphed(advance)
x.copy_(start)
for number in range(30):
    size = 0.02 * 0.9**number
    if FIXED:
        before = x.clone()
        step = graphed(advance)
        x.copy_(before)
    step()
show(x)
