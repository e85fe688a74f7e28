"""Replays the decode step of a Llama with random weights, by default of the 8B model's shape.

Arguments are NAME=number. It prints, as JSON, the bytes that a step must read and the mean seconds
of the last `timed` steps. With hooks=1 it then times a second graph, in which a forward hook clones
each module's output, as people do to look inside a graph.
"""

import json
import sys
import time

import torch
from torch import nn
from torch.nn import functional

HEAD, GROUP = 128, 4
SIZES = {"width": 4096, "layers": 32, "vocabulary": 128256, "context": 1024, "batch": 1}
SIZES |= {"steps": 1, "timed": 1, "hooks": 0}
SIZES |= {name: int(value) for name, value in (word.split("=") for word in sys.argv[1:])}
WIDTH, BATCH, CONTEXT = SIZES["width"], SIZES["batch"], SIZES["context"]


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False)


def rotate(heads, cosine, sine):
    first, second = heads.chunk(2, dim=-1)
    return heads * cosine + torch.cat((-second, first), dim=-1) * sine


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(WIDTH) for _ in range(2))
        self.query, self.output = linear(WIDTH, WIDTH), linear(WIDTH, WIDTH)
        self.key, self.value = linear(WIDTH, WIDTH // GROUP), linear(WIDTH, WIDTH // GROUP)
        self.gate, self.up = linear(WIDTH, WIDTH * 7 // 2), linear(WIDTH, WIDTH * 7 // 2)
        self.down = linear(WIDTH * 7 // 2, WIDTH)
        for name in ("keys", "values"):
            self.register_buffer(name, torch.randn(BATCH, WIDTH // GROUP // HEAD, CONTEXT, HEAD))

    def forward(self, state, position, turn, mask):
        normal = self.norms[0](state)
        queries = rotate(self.query(normal).view(BATCH, -1, GROUP, HEAD), *turn)
        self.keys.index_copy_(2, position, rotate(self.key(normal).view(BATCH, -1, 1, HEAD), *turn))
        self.values.index_copy_(2, position, self.value(normal).view(BATCH, -1, 1, HEAD))
        scores = queries @ self.keys.transpose(2, 3) * HEAD**-0.5 + mask
        state = state + self.output((scores.softmax(-1) @ self.values).view(BATCH, WIDTH))
        normal = self.norms[1](state)
        return state + self.down(functional.silu(self.gate(normal)) * self.up(normal))


class Llama(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(SIZES["vocabulary"], WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(SIZES["layers"]))
        self.norm, self.head = nn.RMSNorm(WIDTH), linear(WIDTH, SIZES["vocabulary"])
        self.rates = (5e5 ** -(torch.arange(0, HEAD, 2).float() / HEAD)).repeat(2)
        self.places = torch.arange(CONTEXT)

    def forward(self, tokens, position):
        angles = self.rates * position
        turn = angles.cos().bfloat16(), angles.sin().bfloat16()
        mask = torch.where(self.places > position, -torch.inf, 0.0)
        state = self.embedding(tokens)
        for layer in self.layers:
            state = layer(state, position, turn, mask)
        return self.head(self.norm(state)).argmax(-1)


def seconds_per_step(model):
    tokens, position = torch.ones(BATCH, dtype=torch.long), torch.full((1,), CONTEXT // 2)
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        model(tokens, position)
    with torch.cuda.graph(graph, stream=side):
        tokens.copy_(model(tokens, position))
        position += 1
    ends = [time.perf_counter()]
    for _ in range(SIZES["steps"]):
        graph.replay()
        tokens.tolist()
        ends.append(time.perf_counter())
    return (ends[-1] - ends[-1 - SIZES["timed"]]) / SIZES["timed"]


@torch.no_grad()
def main():
    assert SIZES["timed"] <= SIZES["steps"] <= CONTEXT // 2
    torch.manual_seed(0)
    torch.set_default_device("cuda")
    torch.set_default_dtype(torch.bfloat16)
    model, clones = Llama(), {}
    tensors = (*model.layers.parameters(), *model.layers.buffers(), model.head.weight)
    result = {"bytes": sum(tensor.nbytes for tensor in tensors), "step": seconds_per_step(model)}
    if SIZES["hooks"]:
        for module in model.modules():
            module.register_forward_hook(lambda own, _, out: clones.update({own: out.clone()}))
        result["with_hooks"] = seconds_per_step(model)
    print(json.dumps(result))


main()
