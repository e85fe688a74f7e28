"""What the PyTorch programs share: the command line, graph capture, output and two models."""

import ctypes
import json
import sys

import torch
from torch.nn.functional import silu

REPLAY = sys.argv[1] == "replay"
FIXED = REPLAY and "fixed" in sys.argv[2:]
torch.manual_seed(0)

# Exit handlers run last first. So the shim's run, and PyTorch's, which are slow, do not.
libc = ctypes.CDLL(None)
libc.on_exit(libc._exit, None)


def warm_up(work, passes=1):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(passes):
            work()
    torch.cuda.current_stream().wait_stream(side)


def graphed(work, warmups=1, pool=None, generator=None):
    """Gives `work` itself in the eager run, and otherwise a function that replays it."""
    if not REPLAY:
        return work
    warm_up(work, warmups)
    graph = torch.cuda.CUDAGraph()
    if generator is not None:
        graph.register_generator_state(generator)
    with torch.cuda.graph(graph, pool=pool):
        result = work()

    def replay():
        graph.replay()
        return result

    replay.work = work  # It may hold the last reference to the weights that the graph reads.
    return replay


def bucketed(forward, buckets, width, dtype=torch.float32, padding=None):
    """Gives a function of a batch on the host. Replay pads it, with old rows if not `padding`."""
    if not REPLAY:
        return lambda batch: forward(batch.to(dtype).cuda())
    static = torch.zeros(max(buckets), width, dtype=dtype, device="cuda")
    graphs = {size: graphed(lambda size=size: forward(static[:size])) for size in buckets}

    def run(batch):
        if padding is not None:
            static.fill_(padding)
        static[: len(batch)].copy_(batch.to(dtype))
        return graphs[min(size for size in buckets if size >= len(batch))]()[: len(batch)]

    return run


def show(tensor):
    """Reads a result back and prints a line of JSON: its values, or 64 sums if they are many."""
    values = tensor.detach().cpu().double().flatten()
    if len(values) > 1024:
        values = torch.stack([part.sum() for part in values.chunk(64)])
    print(json.dumps(values.tolist()))


def weight(rows, columns, dtype=torch.float32):
    return (torch.randn(rows, columns) / rows**0.5).to(dtype).cuda()


def zeros(*shape, dtype=torch.float32):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def norm(x):
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)


class Tower:
    """Residual feed-forward layers. Small batches split the second product more finely."""

    WIDTH, HIDDEN = 32, 64

    def __init__(self, depth, dtype):
        self.layers = [
            (weight(self.WIDTH, self.HIDDEN, dtype), weight(self.HIDDEN, self.WIDTH, dtype))
            for _ in range(depth)
        ]

    def __call__(self, x, start=0, stop=None):
        splits = 4 if len(x) < 8 else 2
        for up, down in self.layers[start:stop]:
            hidden = silu(norm(x) @ up).view(len(x), splits, -1).transpose(0, 1)
            x = x + torch.bmm(hidden, down.view(splits, -1, self.WIDTH)).sum(0)
        return x


class Regression:
    """A two-layer network, with the buffers that hold its batch."""

    def __init__(self):
        self.parameters = [weight(16, 32).requires_grad_(), weight(32, 4).requires_grad_()]
        self.inputs, self.targets = zeros(8, 16), zeros(8, 4)

    def load_batch(self):
        self.inputs.copy_(torch.randn(8, 16))
        self.targets.copy_(torch.randn(8, 4))

    def train(self, optimiser):
        first, second = self.parameters
        optimiser.zero_grad()
        error = torch.tanh(self.inputs @ first) @ second - self.targets
        loss = (error * error).mean()
        loss.backward()
        optimiser.step()
        return loss.detach()
