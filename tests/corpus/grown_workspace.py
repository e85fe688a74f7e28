"""Bug: a workspace is replaced by a larger one, and the graph writes over its memory's heir."""

import torch

from common import FIXED, graphed, show, weight, zeros

up, head = weight(32, 64), weight(64, 64)
x = zeros(4, 32)
workspace = zeros(4, 64)


def forward(batch):
    hidden = torch.mm(batch, up, out=workspace[: len(batch)])
    return torch.tanh(hidden) @ head


decode = graphed(lambda: forward(x))
held = workspace if FIXED else None
penalties = None
for step in range(4):
    if step == 2:
        workspace = zeros(12, 64)
        show(forward(torch.randn(12, 32).cuda()))
        penalties = torch.rand(4, 64).cuda()
    x.copy_(torch.randn(4, 32))
    logits = decode()
    show(logits if penalties is None else logits - penalties)
