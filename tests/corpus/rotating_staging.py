"""Bug: the loader alternates between two pinned buffers, and the graph copies from the first."""

import torch

from common import FIXED, graphed, show, zeros

staging = [torch.zeros(40, dtype=torch.int32).pin_memory() for _ in range(2)]
result = torch.zeros(40, dtype=torch.int32).pin_memory()
lengths = zeros(40, dtype=torch.int32)
source = staging[0]


def count_pages():
    lengths.copy_(source, non_blocking=True)
    result.copy_((lengths + 15) >> 4, non_blocking=True)


run = graphed(count_pages)
for step in range(4):
    source = staging[0 if FIXED else step % 2]
    source.copy_(torch.randint(1, 4000, (40,)))
    run()
    torch.cuda.synchronize()
    show(result)
