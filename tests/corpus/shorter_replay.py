"""Inconclusive: the replay run stops a step sooner, and no upload tells one step from another."""

import torch

from common import REPLAY, graphed, show, weight

w, state = weight(16, 16), weight(2, 16)
start = state.clone()


def advance():
    state.copy_(torch.tanh(state @ w) * 1.5)


step = graphed(advance)
state.copy_(start)
for _ in range(3 if REPLAY else 4):
    step()
    show(state)
