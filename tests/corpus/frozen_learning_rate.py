"""Bug: the schedule lowers the learning rate, and the captured optimiser keeps the first one."""

import torch

from common import FIXED, REPLAY, Regression, graphed, show, warm_up

model = Regression()
optimiser = torch.optim.SGD(model.parameters, lr=0.2, momentum=0.9)
if REPLAY:
    # The batch is still all zeros, so this makes the momentum buffers and moves nothing.
    warm_up(lambda: model.train(optimiser))
train = graphed(lambda: model.train(optimiser), warmups=0)
for step in range(6):
    if step == 3:
        optimiser.param_groups[0]["lr"] = 0.02
        if FIXED:
            train = graphed(lambda: model.train(optimiser), warmups=0)
    model.load_batch()
    show(train())
