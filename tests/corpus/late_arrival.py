"""Inconclusive: a request joins the batch at the third step of one run, the fourth of the other."""

import torch

from common import REPLAY, Tower, bucketed, show

TOKENS, STEPS = 4, 7
arrivals = (0, 0, 3 if REPLAY else 2, 3)
embeddings = torch.randn(len(arrivals), TOKENS, Tower.WIDTH)
run = bucketed(Tower(2, torch.float32), (2, 4), Tower.WIDTH, padding=0.0)
for step in range(STEPS):
    rows = [
        embeddings[request, step - arrival]
        for request, arrival in enumerate(arrivals)
        if 0 <= step - arrival < TOKENS
    ]
    show(run(torch.stack(rows)))
