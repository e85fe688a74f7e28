"""Bug: the graph was captured without the low-rank adapter that later requests ask for."""

import torch

from common import FIXED, graphed, show, weight, zeros

base, head = weight(24, 24, torch.float64), weight(24, 6, torch.float64)
shrink, expand = weight(24, 2, torch.float64), weight(2, 24, torch.float64)
x = zeros(3, 24, dtype=torch.float64)


def forward():
    hidden = x @ base
    if adapted:
        hidden = hidden + x @ shrink @ expand
    return torch.sigmoid(hidden) @ head


graphs = {}
for adapted in (False, False, False, True, False, True):
    key = adapted if FIXED else None
    if key not in graphs:
        graphs[key] = graphed(forward)
    x.copy_(torch.randn(3, 24, dtype=torch.float64))
    show(graphs[key]())
