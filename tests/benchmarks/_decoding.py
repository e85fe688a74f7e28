"""Decodes six steps with the model of examples/serve.py: `_decoding.py eager|replay BATCH`.

A batch of 4 has a graph of its own size, and one of 3 is padded to that.
"""

import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
import serve

mode, size = sys.argv[1], int(sys.argv[2])
with torch.inference_mode():
    model = serve.Model(torch.float32, "cuda")
    graphs = serve.GraphDecoder(model, bug=False) if mode == "replay" else None
    tokens = list(range(size))
    for position in range(6):
        batch = serve.Batch.of(tokens, [position] * size, list(range(size)))
        tokens = (graphs(batch) if graphs else model(batch.to("cuda"))).argmax(-1).tolist()
