"""Correct: 20 MB frames, which the graph copies from and to pinned memory."""

import torch

from common import REPLAY, graphed, show

PIXELS = 5 << 20
frame, result = torch.empty(PIXELS), torch.empty(PIXELS)
if REPLAY:
    frame, result = frame.pin_memory(), result.pin_memory()


def brighten():
    result.copy_(frame.to("cuda", non_blocking=REPLAY) * 1.5, non_blocking=REPLAY)


run = graphed(brighten, warmups=0)
for _ in range(2):
    frame.uniform_()
    run()
    torch.cuda.synchronize()
    show(result)
