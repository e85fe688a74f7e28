"""A server of the model, which decodes eagerly or by a graph, and the faults that are put in it."""

import json
import random
import zlib
from dataclasses import dataclass

import torch

from .model import CONTEXT, HEAD_WIDTH, HEADS, VOCABULARY, WIDTH, Model
from .plan import BUCKET, LAYERS, SCALARS, STEPS
from .surgery import Chain

# A slot is not used twice. Padding rows have the one after the last request's.
PADDING_SLOT = BUCKET + 1
PADDING = {"slots": PADDING_SLOT, "temperatures": 1}
UNIT_SCALARS = dict.fromkeys(SCALARS, 1.0)


class Crash(Exception):
    """The fault is no silent one."""


@dataclass
class Request:
    slot: int
    tokens: list[int]
    temperature: float
    bias: torch.Tensor
    steering: torch.Tensor


class EagerDecoder:
    def __init__(self, model):
        self.model = model

    def __call__(self, inputs, scalars):
        return self.model({name: values.cuda() for name, values in inputs.items()}, scalars)


class GraphDecoder:
    """Replays one graph, which reads its inputs and its scalars from tensors of its own."""

    def __init__(self, model, example, first_scalars, staged, fault):
        self.staged, self.fault, self.replays = staged, fault, 0
        self.captured = {
            name: values.new_full((BUCKET, *values.shape[1:]), PADDING.get(name, 0)).cuda()
            for name, values in example.items()
        }
        self.inputs = dict(self.captured)
        self.scalars = torch.ones(len(SCALARS), dtype=model.head.dtype).cuda()
        scalars = dict(zip(SCALARS, self.scalars, strict=True))
        if self.has("freeze-scalar"):
            scalars[fault.target] = first_scalars[fault.target]

        model(self.inputs, scalars)
        self.graph = torch.cuda.CUDAGraph(keep_graph=True)
        with torch.cuda.graph(self.graph):
            self.outputs = self.capture(model, scalars)
        self.edit(Chain(self.graph.raw_cuda_graph()))
        self.graph.instantiate()

    def has(self, kind):
        return self.fault is not None and self.fault.kind == kind

    def capture(self, model, scalars):
        return model(self.inputs, scalars)

    def edit(self, chain):
        if self.has("drop-node"):
            chain.drop_node(self.fault.target)
        if self.has("drop-edge"):
            chain.drop_edge(self.fault.target)

    def refresh(self, name, values):
        fault = self.fault
        if not (fault and fault.target == name and fault.first <= self.replays <= fault.last):
            self.inputs[name][: len(values)].copy_(values.cuda() if self.staged else values)
        elif self.has("rebind-input"):
            self.inputs[name] = values.cuda()

    def __call__(self, inputs, scalars):
        self.replays += 1
        for name, values in inputs.items():
            self.refresh(name, values)
        self.scalars.copy_(torch.tensor(list(scalars.values()), dtype=self.scalars.dtype))
        self.graph.replay()
        return [output[: len(inputs["tokens"])] for output in self.outputs]


class Server:
    """Prefills eagerly. Before one of its steps a request ends, and another joins the batch."""

    def __init__(self, workload, cache_bytes=0):
        self.workload, self.dtype = workload, getattr(torch, workload.dtype)
        self.draw = random.Random(workload.seed)
        self.generator = torch.Generator().manual_seed(self.draw.getrandbits(63))
        slot_bytes = HEADS * CONTEXT * HEAD_WIDTH * self.dtype.itemsize
        slots = max(PADDING_SLOT + 1, cache_bytes // slot_bytes)
        self.model = Model(self.generator, self.dtype, slots)
        self.requests = [self.new_request(slot) for slot in range(workload.rows + 1)]
        self.schedule = self.draw_schedule()

    def new_request(self, slot):
        return Request(
            slot,
            tokens=self.draw.choices(range(VOCABULARY), k=self.draw.randint(1, 3)),
            temperature=self.draw.uniform(0.6, 1.2),
            bias=torch.randn(VOCABULARY, generator=self.generator) / 4,
            steering=torch.randn(LAYERS, WIDTH, generator=self.generator) / 4,
        )

    def draw_schedule(self):
        """At a step, a scalar may move by 1 to 12 sixty-fourths, which bfloat16 holds exactly."""
        schedule = [{name: self.draw.randint(56, 72) / 64 for name in SCALARS}]
        while len(schedule) < STEPS:
            schedule.append(dict(schedule[-1]))
            for name in SCALARS:
                if self.draw.random() < 0.4:
                    schedule[-1][name] += self.draw.choice((-1, 1)) * self.draw.randint(1, 12) / 64
        return schedule

    def inputs_for(self, rows):
        """Gives the model's inputs, on the host, for pairs of a request and a position in it."""
        uniform = torch.rand(len(rows), VOCABULARY, generator=self.generator).clamp(min=1e-9)
        steering = torch.stack([request.steering for request, _ in rows], 1).to(self.dtype)
        return {
            "tokens": torch.tensor([request.tokens[position] for request, position in rows]),
            "positions": torch.tensor([position for _, position in rows]),
            "slots": torch.tensor([request.slot for request, _ in rows]),
            "temperatures": torch.tensor([[request.temperature] for request, _ in rows]),
            "bias": torch.stack([request.bias for request, _ in rows]),
            "noise": -(-uniform.log()).log(),
            **{f"steering.{layer}": steering[layer] for layer in range(LAYERS)},
        }

    def prefill(self, requests):
        rows = [(each, position) for each in requests for position in range(len(each.tokens))]
        *_, tokens = EagerDecoder(self.model)(self.inputs_for(rows), UNIT_SCALARS)
        for (request, position), token in zip(rows, tokens.tolist(), strict=True):
            if position == len(request.tokens) - 1:
                request.tokens.append(token)

    def serve(self, decoder_type=None, fault=None):
        """Yields what the host reads at each decode step: tokens, and perhaps their logprobs."""
        *running, latecomer = self.requests
        example = self.inputs_for([(latecomer, 0)])
        self.decoder = (
            decoder_type(self.model, example, self.schedule[0], self.workload.staged, fault)
            if decoder_type
            else EagerDecoder(self.model)
        )
        self.prefill(running)
        arrival = self.draw.randrange(1, STEPS - 1)
        for step, scalars in enumerate(self.schedule):
            if step == arrival:
                self.prefill([latecomer])
                del running[self.draw.randrange(len(running))]
                running.append(latecomer)
            inputs = self.inputs_for([(each, len(each.tokens) - 1) for each in running])
            logprobs, _, tokens = self.decoder(inputs, scalars)
            read = tokens.tolist(), logprobs.tolist() if self.workload.logprobs else None
            for request, token in zip(running, read[0], strict=True):
                if token not in range(VOCABULARY):
                    raise Crash(f"{token} is no token")
                request.tokens.append(token)
            yield read


def fingerprint(read):
    return zlib.crc32(json.dumps(read).encode())
