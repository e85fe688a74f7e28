"""Replays two graphs on two streams. With `shared` they share a pool; `ordered` chains them."""

import sys

import torch

torch.manual_seed(0)
weight, x = torch.randn(16, 16).cuda() / 4, torch.randn(4, 16).cuda()
pool = torch.cuda.graph_pool_handle() if "shared" in sys.argv else None
graphs, streams, outputs = [], [torch.cuda.Stream(), torch.cuda.Stream()], []


def model(scale):
    hidden = x
    for _ in range(4):
        hidden = (hidden * scale).tanh() + weight[0]
    return hidden


for scale, stream in zip((2.0, 3.0), streams, strict=True):
    graphs.append(torch.cuda.CUDAGraph())
    with torch.cuda.graph(graphs[-1], pool=pool, stream=streams[0]):
        outputs.append(model(scale))
    stream.wait_stream(torch.cuda.current_stream())

for _ in range(8):
    for graph, stream in zip(graphs, streams, strict=True):
        if "ordered" in sys.argv:
            stream.wait_stream(streams[0])
        with torch.cuda.stream(stream):
            graph.replay()
    torch.cuda.synchronize()
    print(outputs[1].sum().item())
