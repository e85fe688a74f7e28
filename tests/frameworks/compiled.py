"""A decoder layer under torch.compile: the default mode, or reduce-overhead for `replay`.

Inductor writes the Triton kernels but one, which a custom operator launches. With `bug` that
operator takes the temperature from a Python object, and the graph keeps the first one.
"""

import json
import sys
import types

import torch
import triton
import triton.language as tl
from torch import nn

REPLAY, BUG = sys.argv[1] == "replay", "bug" in sys.argv[2:]
BATCH, VOCABULARY, WIDTH = 2, 64, 32
TEMPERATURES = (1.0, 1.0, 1.0, 1.0, 0.5, 0.5)

request = types.SimpleNamespace(temperature=None)


@triton.jit
def divide_by_temperature(logits, scaled, temperature, in_memory: tl.constexpr, row: tl.constexpr):
    offsets = tl.program_id(0) * row + tl.arange(0, row)
    divisor = tl.load(temperature) if in_memory else temperature
    tl.store(scaled + offsets, tl.load(logits + offsets) / divisor)


@torch.library.custom_op("sampler::scale", mutates_args=())
def scale(logits: torch.Tensor, temperature: torch.Tensor) -> torch.Tensor:
    scaled = torch.empty_like(logits)
    source = request.temperature if BUG else temperature
    divide_by_temperature[(len(logits),)](logits, scaled, source, not BUG, VOCABULARY)
    return scaled


@scale.register_fake
def _(logits, temperature):
    return torch.empty_like(logits)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, VOCABULARY, bias=False)
        self.register_buffer("state", torch.zeros(BATCH, WIDTH))

    def forward(self, tokens, temperature):
        x = self.embedding(tokens) + self.state
        x = x + self.down(nn.functional.gelu(self.up(self.norm(x))))
        self.state.copy_(x.tanh())
        return scale(self.head(x), temperature).softmax(-1)


torch.manual_seed(0)
model = torch.compile(Model().cuda(), mode="reduce-overhead" if REPLAY else "default")
tokens = torch.tensor([3, 11])
with torch.no_grad():
    for request.temperature in TEMPERATURES:
        probabilities = model(tokens.cuda(), torch.tensor([request.temperature]).cuda()).cpu()
        tokens = probabilities.argmax(-1)
        print(json.dumps(probabilities.flatten().tolist()))
