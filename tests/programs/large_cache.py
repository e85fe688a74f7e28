"""Each step fills a row of a cache of 512 KiB with its number, and prints the row's sum. With
`replay` that is a graph, which freezes the number of step 1."""

import sys

import torch

cache = torch.zeros(128, 1024).cuda()


def forward(step):
    cache[3].fill_(step)
    return cache[3].sum()


graph = torch.cuda.CUDAGraph() if "replay" in sys.argv else None
if graph:
    with torch.cuda.graph(graph):
        total = forward(1)
for step in (1, 2, 3):
    if graph:
        graph.replay()
    else:
        total = forward(step)
    print(total.item())
