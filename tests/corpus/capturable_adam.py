"""Correct: Adam does its step arithmetic on the device in the graph, and on the host eagerly."""

import torch

from common import REPLAY, Regression, graphed, show

model = Regression()
optimiser = torch.optim.Adam(model.parameters, lr=0.01, capturable=REPLAY)
train = graphed(lambda: model.train(optimiser), warmups=2)
# Warm-up saw a batch of zeros, so it moved nothing but the step counts.
for state in optimiser.state.values():
    state["step"].zero_()
for _ in range(5):
    model.load_batch()
    show(train())
show(model.parameters[1])
