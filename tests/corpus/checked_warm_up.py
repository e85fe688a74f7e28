"""Correct: only the replay run warms up, and it reads each pass back. The model has dropout."""

import torch
from torch.nn.functional import dropout

from common import REPLAY, graphed, weight, zeros

up, head, x = weight(16, 32), weight(32, 4), zeros(6, 16)


def forward(batch):
    return dropout(torch.relu(batch @ up), 0.25) @ head


def score():
    return forward(x).sum()


if REPLAY:
    for size in (1, 6, 24):
        assert abs(forward(torch.ones(size, 16).cuda()).sum().item()) < 1e4
    assert score().item() == 0
run = graphed(score, warmups=2)
torch.cuda.manual_seed(7)
for _ in range(4):
    x.copy_(torch.randn(6, 16))
    print([run().item()])
