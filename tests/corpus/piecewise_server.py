"""Correct: padded graph pieces around eager attention, with eager prefills between replays."""

import torch

from common import REPLAY, graphed, norm, show, weight, zeros

WIDTH, BUCKET = 32, 8
layers = [(weight(WIDTH, 2 * WIDTH), weight(WIDTH, WIDTH)) for _ in range(2)]
memories = [zeros(0, WIDTH) for _ in layers]


def piece(forward):
    """Prefill batches are larger than the bucket, and run eagerly in both runs."""
    if not REPLAY:
        return forward
    static = zeros(BUCKET, WIDTH)
    replay = graphed(lambda: forward(static))

    def run(x):
        if len(x) > BUCKET:
            return forward(x)
        static[: len(x)].copy_(x)
        return replay()[: len(x)]

    return run


pieces = [
    (piece(lambda x, w=inward: norm(x) @ w), piece(lambda x, w=outward: torch.tanh(x @ w)))
    for inward, outward in layers
]
for size in (12, 2, 3, 10, 3, 1):
    x = torch.randn(size, WIDTH).cuda()
    for layer, (project, mix) in enumerate(pieces):
        queries, keys = project(x).chunk(2, -1)
        memory = memories[layer] = torch.cat([memories[layer], keys])
        x = x + mix((queries @ memory.T * WIDTH**-0.5).softmax(-1) @ memory)
    show(x)
