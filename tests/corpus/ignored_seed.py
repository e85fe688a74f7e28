"""Bug: each request makes a generator from its seed, and the graph goes on with the first one."""

import torch

from common import FIXED, graphed, show

keep_rates = torch.linspace(0.2, 0.8, 96).cuda()
generator = torch.Generator("cuda")
draw_mask = graphed(
    lambda: torch.rand(96, device="cuda", generator=generator) < keep_rates, generator=generator
)
for request, seed in enumerate((11, 12)):
    if request > 0 and not FIXED:
        generator = torch.Generator("cuda")
    generator.manual_seed(seed)
    for _ in range(2):
        show(draw_mask())
