"""A Llama-style decoder with a KV cache, steering vectors and a sampler.

No line launches more than one operation, so a scope and a line name a place in the step. Every
result has a row for each token.
"""

import contextlib

import torch
from torch.nn.functional import linear, silu

from .plan import LAYERS

VOCABULARY, WIDTH, HIDDEN, HEADS, CONTEXT = 48, 32, 64, 2, 12
HEAD_WIDTH = WIDTH // HEADS

scopes = []


@contextlib.contextmanager
def scope(name):
    scopes.append(name)
    with torch.cuda.nvtx.range(name):
        yield
    scopes.pop()


def rms_norm(x, gain):
    with scope("norm"):
        squares = x * x
        variance = squares.mean(-1, keepdim=True)
        variance = variance + 1e-6
        inverse = torch.rsqrt(variance)
        x = x * inverse
        return x * gain


def rotate(x, cos, sin):
    """`sin` has the sign of its first half turned."""
    turned = x.roll(HEAD_WIDTH // 2, -1)
    turned = turned * sin
    x = x * cos
    return x + turned


class Weights:
    def __init__(self, generator, dtype):
        self.generator, self.dtype = generator, dtype

    def place(self, values):
        return values.to(self.dtype).cuda()

    def matrix(self, outputs, inputs):
        return self.place(torch.randn(outputs, inputs, generator=self.generator) / inputs**0.5)

    def gain(self):
        return self.place(1 + torch.randn(WIDTH, generator=self.generator) / 10)


class Layer:
    def __init__(self, number, weights, slots):
        self.number = number
        self.attention_gain, self.mlp_gain = weights.gain(), weights.gain()
        self.query_key, self.value = weights.matrix(2 * WIDTH, WIDTH), weights.matrix(WIDTH, WIDTH)
        self.out = weights.matrix(WIDTH, WIDTH)
        self.gate_up, self.down = weights.matrix(2 * HIDDEN, WIDTH), weights.matrix(WIDTH, HIDDEN)
        empty = torch.zeros(slots, HEADS, CONTEXT, HEAD_WIDTH, dtype=weights.dtype)
        self.keys, self.values = weights.place(empty), weights.place(empty)

    def attend(self, x, inputs, scalars, cos, sin, unseen):
        slots, positions = inputs["slots"], inputs["positions"]
        normed = rms_norm(x, self.attention_gain)
        query_key = linear(normed, self.query_key).view(-1, 2 * HEADS, HEAD_WIDTH)
        value = linear(normed, self.value).view(-1, HEADS, HEAD_WIDTH)
        query, key = rotate(query_key, cos, sin).chunk(2, dim=1)
        self.keys[slots, :, positions] = key
        self.values[slots, :, positions] = value
        keys = self.keys[slots]
        values = self.values[slots]

        query = query * HEAD_WIDTH**-0.5
        scores = query[:, :, None] @ keys.transpose(2, 3)
        scores = scores * scalars[f"scores.{self.number}"]
        scores.masked_fill_(unseen, float("-inf"))
        shares = scores.softmax(-1)
        mixed = shares @ values
        update = linear(mixed.view(-1, WIDTH), self.out)
        update = update * scalars[f"attention.{self.number}"]
        return x + update

    def feed_forward(self, x, inputs, scalars):
        normed = rms_norm(x, self.mlp_gain)
        gate, up = linear(normed, self.gate_up).chunk(2, dim=-1)
        gate = silu(gate)
        hidden = gate * up
        update = linear(hidden, self.down)
        update = update * scalars[f"mlp.{self.number}"]
        x = x + update
        return x + inputs[f"steering.{self.number}"]


class Model:
    def __init__(self, generator, dtype, slots):
        weights = Weights(generator, dtype)
        self.embedding = weights.place(torch.randn(VOCABULARY, WIDTH, generator=generator))
        self.layers = [Layer(number, weights, slots) for number in range(LAYERS)]
        self.final_gain, self.head = weights.gain(), weights.matrix(VOCABULARY, WIDTH)

        frequencies = 10000 ** (-torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
        angles = torch.outer(torch.arange(CONTEXT), frequencies)[:, None]
        self.cos = weights.place(torch.cat((angles.cos(), angles.cos()), -1))
        self.sin = weights.place(torch.cat((-angles.sin(), angles.sin()), -1))
        self.cache_positions = torch.arange(CONTEXT).cuda()

    def __call__(self, inputs, scalars):
        """Adds the tokens to the cache. Gives each row's sampling scores, and the best of them."""
        positions = inputs["positions"]
        x = self.embedding[inputs["tokens"]]
        x = x * scalars["embedding"]
        cos = self.cos[positions]
        sin = self.sin[positions]
        unseen = self.cache_positions > positions[:, None, None, None]
        for layer in self.layers:
            with scope(f"attention.{layer.number}"):
                x = layer.attend(x, inputs, scalars, cos, sin, unseen)
            with scope(f"mlp.{layer.number}"):
                x = layer.feed_forward(x, inputs, scalars)
        x = rms_norm(x, self.final_gain)
        logits = linear(x, self.head)
        logits = logits * scalars["logits"]
        logits = logits.float()
        logits = logits + inputs["bias"]
        logits = logits / inputs["temperatures"]
        logprobs = logits.log_softmax(-1)
        scores = logprobs + inputs["noise"]
        tokens = scores.argmax(-1)
        return logprobs, scores, tokens
