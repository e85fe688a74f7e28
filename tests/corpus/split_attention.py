"""Correct: eager attention covers the context in one pass; the graph masks and combines splits."""

import torch

from common import REPLAY, graphed, show, weight, zeros

CAPACITY, SPLITS, WIDTH = 64, 4, 16
keys, values = torch.randn(CAPACITY, WIDTH).cuda(), torch.randn(CAPACITY, WIDTH).cuda()
head, query = weight(WIDTH, 8), zeros(WIDTH, 1)
positions, static_length = torch.arange(CAPACITY).cuda(), zeros(1, dtype=torch.long)


def attend_in_splits():
    scores = (keys @ query).flatten().masked_fill(positions >= static_length, -1e30)
    scores = scores.view(SPLITS, 1, -1)
    peaks = scores.amax(-1, keepdim=True)
    shares = (scores - peaks).exp()
    partial = shares @ values.view(SPLITS, -1, WIDTH)
    rescale = (peaks - peaks.amax()).exp()
    return (partial * rescale).sum(0) / (shares * rescale).sum()


def attend(length):
    return (keys[:length] @ query).T.softmax(-1) @ values[:length]


run = graphed(lambda: torch.tanh(attend_in_splits() if REPLAY else attend(length)) @ head)
for length in (14, 15, 33, 60):
    query.copy_(torch.randn(WIDTH, 1) / 4)
    if REPLAY:
        static_length.fill_(length)
    show(run())
