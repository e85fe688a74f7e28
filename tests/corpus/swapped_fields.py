"""Bug: two 1 MB fields are swapped on the host, with three replays between read-backs."""

import torch

from common import FIXED, graphed, show

CELLS = 1 << 18
heat = torch.rand(CELLS).cuda()
spare = heat.clone()


def diffuse():
    torch.add(heat[:-2], heat[2:], out=spare[1:-1]).mul_(0.45)
    if FIXED:
        heat.copy_(spare)


sweep = graphed(diffuse, warmups=0)
for _ in range(2):
    for _ in range(3):
        sweep()
        if not FIXED:
            heat, spare = spare, heat
    show(heat)
