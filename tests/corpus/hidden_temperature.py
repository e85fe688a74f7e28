"""Bug: the temperatures are never refreshed. Only the likeliest tokens are read, and they agree."""

import torch

from common import FIXED, REPLAY, graphed, show, weight, zeros

head, x = weight(32, 40), zeros(3, 32)
temperatures = torch.ones(3, 1).cuda()
sample = graphed(lambda: (x @ head / temperatures).softmax(-1).argmax(-1))
for wanted in ([1.0, 1.0, 1.0], [1.0, 1.0, 1.0], [1.0, 0.6, 1.0], [1.0, 0.6, 1.4]):
    x.copy_(torch.randn(3, 32))
    if not REPLAY:
        temperatures = torch.tensor(wanted)[:, None].cuda()
    elif FIXED:
        temperatures.copy_(torch.tensor(wanted)[:, None])
    show(sample())
