"""Runs an annotated model eagerly and as a graph, and prints the lines of its operations."""

import sys

import torch

import phaseshim


def here(value):
    print(sys._getframe(1).f_lineno)
    return value


class Attention(torch.nn.Module):
    def forward(self, x):
        if x is None:
            raise ValueError
        return torch.nn.functional.softmax(here(x), -1)


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.attn = Attention()

    def forward(self, x):
        with torch.cuda.nvtx.range("gate"):
            return self.attn(x).tanh()


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(Layer(), Layer())

    def forward(self, x):
        return self.layers(x)


model, x, graph = Model(), torch.ones(2, 8).cuda(), torch.cuda.CUDAGraph()
phaseshim.annotate(model)
annotation = phaseshim.annotate(model)
try:
    model(None)
except ValueError:
    model(x)
with torch.cuda.graph(graph):
    y = model(x)
annotation.remove()
with torch.cuda.nvtx.range("decode"):
    graph.replay()
model(x)
torch.cuda.synchronize()
