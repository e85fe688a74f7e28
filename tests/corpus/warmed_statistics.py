"""Bug: warm-up passes move a running mean, which is read back once, at the end."""

import torch

from common import FIXED, graphed, show, weight, zeros

projection = weight(16, 24)
x, running_mean = torch.ones(8, 16).cuda(), zeros(24)
observe = graphed(lambda: running_mean.lerp_(torch.relu(x @ projection).mean(0), 0.1), warmups=3)
if FIXED:
    running_mean.zero_()
for _ in range(6):
    x.copy_(torch.randn(8, 16))
    observe()
show(running_mean)
