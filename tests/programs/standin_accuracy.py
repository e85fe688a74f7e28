"""Runs the same work on the GPU and on the CPU, and prints how far apart the results are.

Usage: standin_accuracy.py decoder|operations DTYPE. The output is a JSON object with one error per
piece of work: the largest difference, as a share of the largest value that the CPU computed.
"""

import json
import sys
from pathlib import Path

import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).parents[2] / "examples"))
import serve


def decoder(dtype, device):
    """Two prefills and three decode steps of the example's model, on fixed tokens."""
    model = serve.Model(dtype, device)
    batches = {
        "prefill of 8": ([5, 9, 2, 77, 41, 0, 13, 60], list(range(8)), [0] * 8),
        "prefill of 5": ([1, 95, 30, 8, 8], list(range(5)), [2] * 5),
        **{f"decode {i}": ([7 + i, 50 - i], [8 + i, 5 + i], [0, 2]) for i in range(3)},
    }
    return {name: model(serve.Batch.of(*rows).to(device)) for name, rows in batches.items()}


def operations(dtype, device):
    generator = torch.Generator().manual_seed(0)

    def random(*shape):
        return torch.randn(shape, generator=generator).to(dtype).to(device)

    x, y, weight, bias = random(9, 160), random(9, 160), random(24, 160), random(24)
    heads = random(3, 1, 2, 9, 32)
    rows = torch.tensor([7, 0, 3]).to(device)
    return {
        "add and multiply": (x + y) * y,
        "divide": x / y.abs().add(1),
        "exp": x.exp(),
        "tanh": x.tanh(),
        "sin": x.sin(),
        "gelu": functional.gelu(x),
        "sum of rows": x.sum(1),
        "sum of columns": x.sum(0),
        "argmax": x.argmax(1),
        "log_softmax": x.log_softmax(1),
        "layer_norm": functional.layer_norm(x, (160,), y[0], y[1]),
        "where": torch.where(x > y, x, y),
        "index_select": x.index_select(0, rows),
        "transpose": x.t().contiguous(),
        "linear with a bias": functional.linear(x, weight, bias),
        "addmm": torch.addmm(random(9, 9), x, y.t(), alpha=0.5, beta=-2),
        "transposed product": x.t() @ y,
        "baddbmm": torch.baddbmm(random(3, 5, 6), random(3, 5, 20), random(3, 20, 6), beta=0.25),
        "matrix by vector": weight @ x[0],
        # The fused kernels use tensor cores. A mask selects another than causality alone.
        "causal attention": functional.scaled_dot_product_attention(*heads, is_causal=True),
        "masked attention": functional.scaled_dot_product_attention(*heads, random(9, 9)),
        "dot": x[:, 0].abs() @ y[:, 1].abs(),
    }


def error(on_gpu, on_cpu):
    on_gpu, on_cpu = on_gpu.cpu().double(), on_cpu.double()
    return float((on_gpu - on_cpu).abs().max() / on_cpu.abs().max())


work = {"decoder": decoder, "operations": operations}[sys.argv[1]]
dtype = getattr(torch, sys.argv[2])
on_gpu, on_cpu = work(dtype, "cuda"), work(dtype, "cpu")
print(json.dumps({name: error(on_gpu[name], on_cpu[name]) for name in on_cpu}))
