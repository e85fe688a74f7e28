"""Prints what annotating could change: a fused path, TorchScript, and torch.compile's graph."""

import torch

import phaseshim

layer = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True).eval()
model, x = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU()), torch.ones(1, 2, 8)
phaseshim.annotate(layer)
phaseshim.annotate(model)

fused = torch._transformer_encoder_layer_fwd
torch._transformer_encoder_layer_fwd = lambda *arguments: print("fused") or fused(*arguments)
with torch.no_grad():
    layer(x)
print(torch.jit.script(model)(x).shape)


def backend(graph, _):
    print([node.op for node in graph.graph.nodes])
    return graph


torch.compile(model, backend=backend, fullgraph=True)(x)
