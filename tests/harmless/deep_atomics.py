"""32 padded bfloat16 layers that sum with atomics. With `bug`, layer 20 gets one wrong element."""

import sys
from pathlib import Path

import torch
from torch.nn.functional import silu

sys.path.insert(0, str(Path(__file__).parents[1] / "corpus"))
from common import bucketed, norm, show, weight, zeros

BUG = "bug" in sys.argv[2:]
WIDTH, HIDDEN, SPLITS, BUCKET, STEERED_LAYER = 32, 64, 8, 8, 20
layers = [
    (weight(WIDTH, HIDDEN, torch.bfloat16), weight(HIDDEN, WIDTH, torch.bfloat16))
    for _ in range(32)
]
steering = zeros(BUCKET, WIDTH, dtype=torch.bfloat16)


def forward(x):
    owners = torch.arange(len(x), device="cuda").repeat(SPLITS)
    for number, (up, down) in enumerate(layers, 1):
        with torch.cuda.nvtx.range(f"layer {number}"):
            hidden = silu(norm(x) @ up).view(len(x), SPLITS, -1).transpose(0, 1)
            parts = torch.bmm(hidden, down.view(SPLITS, -1, WIDTH))
            x = x.index_add(0, owners, parts.view(-1, WIDTH))
            if number == STEERED_LAYER:
                x = x + steering[: len(x)]
    return x


run = bucketed(forward, (BUCKET,), WIDTH, torch.bfloat16)
for step, size in enumerate((6, 3), 1):
    wanted = torch.zeros(size, WIDTH, dtype=torch.bfloat16)
    wanted[1, 19] = 4.0 if step == 1 else 0.0
    if not BUG or wanted.any():
        steering[:size].copy_(wanted)
    show(run(torch.randn(size, WIDTH)))
