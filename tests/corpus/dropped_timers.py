"""Bug: each pass makes new timing events, so an eager pass destroys those of the graph."""

import torch

from common import FIXED, graphed, show, weight, zeros


class TimedLayer:
    def __init__(self):
        self.matrix = weight(32, 32)

    def __call__(self, batch):
        self.events = [torch.cuda.Event(enable_timing=True, external=True) for _ in range(2)]
        self.events[0].record()
        result = torch.tanh(batch @ self.matrix)
        self.events[1].record()
        return result


layer = TimedLayer()
x = zeros(4, 32)
decode = graphed(lambda: layer(x))
held = layer.events if FIXED else None
for step in range(4):
    if step == 2:
        show(layer(torch.randn(12, 32).cuda()))
    x.copy_(torch.randn(4, 32))
    show(decode())
