"""A small Llama-style server: prefill, continuous batching, and CUDA graphs for decoding.

It prints each request's tokens when the request ends. They are the same with and without --eager,
unless --bug plants a mistake that only graph replay is exposed to.
"""

import argparse
from collections import deque
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import linear, silu

VOCABULARY, WIDTH, HIDDEN, LAYERS, HEADS, CONTEXT = 96, 64, 128, 2, 4, 16
HEAD_WIDTH = WIDTH // HEADS

# A graph is captured for each of these batch sizes, and a batch is padded up to the next one.
BUCKETS = (1, 2, 4)
MAX_BATCH = BUCKETS[-1]
# A running request owns one slot of the KV cache. Padding rows write to a slot of their own.
PADDING_SLOT = MAX_BATCH

# The step at which each request arrives, the length of its prompt, and the tokens that it wants.
TRAFFIC = ((0, 5, 10), (0, 3, 5), (0, 8, 7), (2, 2, 10), (2, 4, 7), (3, 6, 3))


@dataclass
class Request:
    number: int
    arrival: int
    prompt: list[int]
    wanted: int
    slot: int = PADDING_SLOT
    output: list[int] = field(default_factory=list)


@dataclass
class Batch:
    """One row per token: its id, its position in its sequence, and that sequence's cache slot."""

    tokens: Tensor
    positions: Tensor
    slots: Tensor

    @classmethod
    def of(cls, tokens: list[int], positions: list[int], slots: list[int]) -> "Batch":
        return cls(torch.tensor(tokens), torch.tensor(positions), torch.tensor(slots))

    def to(self, device: str) -> "Batch":
        return Batch(self.tokens.to(device), self.positions.to(device), self.slots.to(device))

    def first(self, rows: int) -> "Batch":
        return Batch(self.tokens[:rows], self.positions[:rows], self.slots[:rows])


def rms_norm(x: Tensor, gain: Tensor) -> Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * gain


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    low, high = x.chunk(2, dim=-1)
    return torch.cat((low * cos - high * sin, high * cos + low * sin), dim=-1)


class Weights:
    """Makes weights on the CPU from a fixed seed, so that every run and device gets the same."""

    def __init__(self, dtype: torch.dtype, device: str) -> None:
        self.dtype, self.device = dtype, device
        self.generator = torch.Generator().manual_seed(0)

    def place(self, values: Tensor) -> Tensor:
        return values.to(self.dtype).to(self.device)

    def matrix(self, outputs: int, inputs: int) -> Tensor:
        return self.place(torch.randn(outputs, inputs, generator=self.generator) / inputs**0.5)

    def gain(self) -> Tensor:
        return self.place(1 + torch.randn(WIDTH, generator=self.generator) / 10)


class Layer:
    def __init__(self, weights: Weights) -> None:
        self.attention_gain, self.mlp_gain = weights.gain(), weights.gain()
        self.qkv, self.out = weights.matrix(3 * WIDTH, WIDTH), weights.matrix(WIDTH, WIDTH)
        self.gate_up, self.down = weights.matrix(2 * HIDDEN, WIDTH), weights.matrix(WIDTH, HIDDEN)
        cache_shape = (MAX_BATCH + 1, HEADS, CONTEXT, HEAD_WIDTH)
        self.keys = weights.place(torch.zeros(cache_shape))
        self.values = weights.place(torch.zeros(cache_shape))

    def attention(
        self, x: Tensor, batch: Batch, cos: Tensor, sin: Tensor, unseen: Tensor
    ) -> Tensor:
        qkv = linear(rms_norm(x, self.attention_gain), self.qkv)
        query, key, value = qkv.view(-1, 3, HEADS, HEAD_WIDTH).unbind(1)
        self.keys[batch.slots, :, batch.positions] = rotate(key, cos, sin)
        self.values[batch.slots, :, batch.positions] = value

        scores = rotate(query, cos, sin)[:, :, None] @ self.keys[batch.slots].transpose(2, 3)
        shares = (scores * HEAD_WIDTH**-0.5).masked_fill(unseen, float("-inf")).softmax(-1)
        return linear((shares @ self.values[batch.slots]).view(-1, WIDTH), self.out)

    def mlp(self, x: Tensor) -> Tensor:
        gate, up = linear(rms_norm(x, self.mlp_gain), self.gate_up).chunk(2, dim=-1)
        return linear(silu(gate) * up, self.down)


class Model:
    def __init__(self, dtype: torch.dtype, device: str) -> None:
        weights = Weights(dtype, device)
        self.embedding = weights.matrix(VOCABULARY, WIDTH)
        self.layers = [Layer(weights) for _ in range(LAYERS)]
        self.final_gain, self.head = weights.gain(), weights.matrix(VOCABULARY, WIDTH)

        frequencies = 10000 ** (-torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
        angles = torch.outer(torch.arange(CONTEXT), frequencies)[:, None]
        self.cos, self.sin = weights.place(angles.cos()), weights.place(angles.sin())
        self.cache_positions = torch.arange(CONTEXT).to(device)

    def __call__(self, batch: Batch) -> Tensor:
        """Adds the batch's tokens to the KV cache, and returns a row of logits for each."""
        x = self.embedding[batch.tokens]
        cos, sin = self.cos[batch.positions], self.sin[batch.positions]
        unseen = self.cache_positions > batch.positions[:, None, None, None]
        for layer in self.layers:
            x = x + layer.attention(x, batch, cos, sin, unseen)
            x = x + layer.mlp(x)
        return linear(rms_norm(x, self.final_gain), self.head)


class GraphDecoder:
    """Decodes by replaying graphs, which read their inputs from tensors at fixed addresses."""

    def __init__(self, model: Model, bug: bool) -> None:
        self.bug = bug
        self.last_size = 0
        zeros = [0] * MAX_BATCH
        self.inputs = Batch.of(zeros, zeros, [PADDING_SLOT] * MAX_BATCH).to("cuda")
        self.graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor]] = {}

        pool = torch.cuda.graph_pool_handle()
        # Largest first, so that the smaller graphs fit in the memory that it leaves in the pool.
        for bucket in reversed(BUCKETS):
            model(self.inputs.first(bucket))  # A warm-up keeps lazy set-up out of the graph.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=pool):
                logits = model(self.inputs.first(bucket))
            self.graphs[bucket] = graph, logits

    def __call__(self, batch: Batch) -> Tensor:
        size = len(batch.tokens)
        self.inputs.tokens[:size].copy_(batch.tokens)
        self.inputs.positions[:size].copy_(batch.positions)
        # The planted bug: a batch of the same size is taken to hold the same requests. It does not
        # when one request ends and another takes its place.
        if not (self.bug and size == self.last_size):
            self.inputs.slots[:size].copy_(batch.slots)
            self.inputs.slots[size:].fill_(PADDING_SLOT)
        self.last_size = size

        graph, logits = self.graphs[min(bucket for bucket in BUCKETS if bucket >= size)]
        graph.replay()
        return logits[:size]


class Server:
    def __init__(self, model: Model, graphs: GraphDecoder | None) -> None:
        self.model, self.graphs = model, graphs
        self.running: list[Request] = []
        self.free_slots = list(range(MAX_BATCH))

    def serve(self, waiting: deque[Request]) -> None:
        step = 0
        while waiting or self.running:
            while waiting and waiting[0].arrival <= step and self.free_slots:
                self.prefill(waiting.popleft())
            if self.running:
                self.decode()
            self.retire()
            step += 1

    def prefill(self, request: Request) -> None:
        """Prompts come in every length, so they always run eagerly."""
        request.slot = self.free_slots.pop(0)
        length = len(request.prompt)
        batch = Batch.of(request.prompt, list(range(length)), [request.slot] * length)
        request.output.append(int(self.model(batch.to("cuda"))[-1].argmax()))
        self.running.append(request)

    def decode(self) -> None:
        batch = Batch.of(
            [request.output[-1] for request in self.running],
            [len(request.prompt) + len(request.output) - 1 for request in self.running],
            [request.slot for request in self.running],
        )
        logits = self.graphs(batch) if self.graphs else self.model(batch.to("cuda"))
        for request, token in zip(self.running, logits.argmax(-1).tolist(), strict=True):
            request.output.append(token)

    def retire(self) -> None:
        for request in [each for each in self.running if len(each.output) >= each.wanted]:
            print(f"request {request.number}:", *request.output)
            self.running.remove(request)
            self.free_slots.append(request.slot)


def make_requests() -> deque[Request]:
    generator = torch.Generator().manual_seed(1)
    requests: deque[Request] = deque()
    for number, (arrival, length, wanted) in enumerate(TRAFFIC):
        prompt = torch.randint(VOCABULARY, (length,), generator=generator).tolist()
        requests.append(Request(number, arrival, prompt, wanted))
    return requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eager", action="store_true", help="launch kernels one by one")
    parser.add_argument("--bug", action="store_true", help="leave one input of the graphs stale")
    parser.add_argument("--dtype", choices=("float32", "float16", "bfloat16"), default="float32")
    options = parser.parse_args()

    with torch.inference_mode():
        model = Model(getattr(torch, options.dtype), "cuda")
        graphs = None if options.eager else GraphDecoder(model, options.bug)
        Server(model, graphs).serve(make_requests())


if __name__ == "__main__":
    main()
