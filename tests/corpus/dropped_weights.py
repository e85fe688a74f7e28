"""Bug: a reload assigns several new parameters, and lets the ones that the graph reads go."""

import torch

from common import FIXED, graphed, show, zeros

torch.set_grad_enabled(False)
model = torch.nn.Sequential(torch.nn.LayerNorm(16), torch.nn.Linear(16, 8, bias=False)).cuda()
batch = zeros(4, 16)
forward = graphed(lambda: model(batch))
for step in range(4):
    if step == 2:
        shapes = {name: value.shape for name, value in model.state_dict().items()}
        checkpoint = {name: torch.randn(shape).cuda() for name, shape in shapes.items()}
        model.load_state_dict(checkpoint, assign=not FIXED)
    batch.copy_(torch.randn(4, 16))
    show(forward())
