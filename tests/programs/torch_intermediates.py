"""Replays a small graph three times, the last with the same input as the one before, and prints
the intermediates that it reads back after each: a line of JSON with their bytes in hex."""

import json

import torch

torch.manual_seed(0)
x = torch.zeros(3, 5, 16).cuda()


def forward():
    shares = (x * 1.5).softmax(-1)
    narrow = torch.nn.functional.silu(shares.to(torch.bfloat16))
    return {"softmax": shares, "silu": narrow, "ArgMax": shares.argmax(-1)}


forward()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    tensors = forward()
first, second = torch.randn(2, *x.shape)
for values in (first, second, second):
    x.copy_(values)
    graph.replay()
    read = {name: tensor.cpu().view(torch.uint8).numpy() for name, tensor in tensors.items()}
    print(json.dumps({name: array.tobytes().hex() for name, array in read.items()}))
