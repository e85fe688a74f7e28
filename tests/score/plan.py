"""What a seed stands for: the workloads, and the faults that may be injected into them."""

import random
from dataclasses import dataclass

LAYERS, STEPS, BUCKET = 2, 6, 4
WORKLOADS = 8

# Each kind of fault, and the cause that it is.
CAUSES = {
    "freeze-scalar": "frozen-scalar",
    "skip-update": "missed-update",
    "rebind-input": "stale-pointer",
    "drop-node": "not-captured",
    "drop-edge": "race",
}

# The host numbers and the tensors that a decode step is given.
SCALARS = (
    "embedding",
    *(f"{use}.{layer}" for layer in range(LAYERS) for use in ("scores", "attention", "mlp")),
    "logits",
)
INPUTS = (
    *("tokens", "positions", "slots", "temperatures", "bias", "noise"),
    *(f"steering.{layer}" for layer in range(LAYERS)),
)


@dataclass(frozen=True)
class Workload:
    seed: str  # For the weights, the requests and the scalars.
    dtype: str
    rows: int  # The graph pads them to BUCKET.
    logprobs: bool  # The host reads them as well as the tokens.
    staged: bool  # An input reaches the graph's tensor through another one on the device.


@dataclass(frozen=True)
class Fault:
    kind: str
    target: str | int  # A scalar, an input, a node, or the node at which an edge starts.
    first: int = 1  # The replays in which an input is not refreshed.
    last: int = STEPS

    def __str__(self):
        replays = f" in replays {self.first} to {self.last}" if self.target in INPUTS else ""
        return f"{self.kind} {self.target}{replays}"


def draw_workload(seed, index, attempt):
    """The indices go through every mix of type, padding and what the host reads."""
    draw = random.Random(f"{seed}/workload/{index}")
    return Workload(
        seed=f"{seed}/{index}/{attempt}",
        dtype="bfloat16" if index & 1 else "float32",
        rows=BUCKET - 1 if index & 2 else BUCKET,
        logprobs=bool(index & 4),
        staged=draw.random() < 0.5,
    )


def workload_of(number):
    """Faults count from 1. Any 40 in a row pair every kind with every workload."""
    return (number - 1) % WORKLOADS


def draw_fault(seed, number, attempt, nodes):
    draw = random.Random(f"{seed}/fault/{number}/{attempt}")
    kind = list(CAUSES)[(number - 1) % len(CAUSES)]
    first = draw.randint(1, STEPS)
    match kind:
        case "freeze-scalar":
            return Fault(kind, draw.choice(SCALARS))
        case "skip-update":
            return Fault(kind, draw.choice(INPUTS), first, draw.choice((first, STEPS)))
        case "rebind-input":
            return Fault(kind, draw.choice(INPUTS), first)
        case "drop-node":
            return Fault(kind, draw.randrange(nodes))
        case _:
            return Fault(kind, draw.randrange(nodes - 1))
