"""Bug: the shared expert runs on a side stream, and the wait for it comes after its first use."""

import torch

from common import FIXED, REPLAY, graphed, show, weight, zeros

routed_weight, shared_up, shared_down = weight(32, 32), weight(32, 64), weight(64, 32)
side = torch.cuda.Stream()
x = zeros(4, 32)


def shared_expert():
    return torch.tanh(x @ shared_up) @ shared_down


def forward():
    if not REPLAY:
        return shared_expert() + x @ routed_weight
    main = torch.cuda.current_stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        shared = shared_expert()
    routed = x @ routed_weight
    if FIXED:
        main.wait_stream(side)
    mixed = shared + routed
    main.wait_stream(side)
    return mixed


run = graphed(forward)
for _ in range(4):
    x.copy_(torch.randn(4, 32))
    show(run())
