"""Correct: the graph runs experts on side streams, last first, and sums them with atomics."""

import torch

from common import REPLAY, graphed, show, weight, zeros

experts = [weight(32, 32) for _ in range(3)]
streams = [torch.cuda.Stream() for _ in experts]
x = zeros(12, 32)
owners = torch.randint(4, (12,)).cuda()


def forward():
    pooled, main = zeros(4, 32), torch.cuda.current_stream()

    def add(expert):
        pooled.index_add_(0, owners, torch.tanh(x @ expert))

    if not REPLAY:
        for expert in experts:
            add(expert)
        return pooled
    for expert, stream in zip(reversed(experts), streams, strict=True):
        stream.wait_stream(main)
        with torch.cuda.stream(stream):
            add(expert)
    for stream in streams:
        main.wait_stream(stream)
    return pooled


run = graphed(forward)
for _ in range(4):
    x.copy_(torch.randn(12, 32))
    show(run())
