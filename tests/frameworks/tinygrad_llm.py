"""tinygrad's own language model with random weights: JIT=2, or JIT=1 for `replay`.

JIT=1 builds CUDA graphs node by node, and sets the position in each node before each launch. Both
modes freeze the same Python state, so `bug` is planted in the graph runner: from the third launch
on, it forgets to update the first node that takes the position.
"""

import itertools
import os
import sys

REPLAY, BUG = sys.argv[1] == "replay", "bug" in sys.argv[2:]
# tinygrad reads these as it is imported.
os.environ |= {"DEV": "CUDA:PTX", "JIT": "1" if REPLAY else "2", "CACHELEVEL": "0"}

import numpy as np  # noqa: E402
from tinygrad import Tensor, nn  # noqa: E402
from tinygrad.llm.model import Transformer, TransformerConfig  # noqa: E402
from tinygrad.runtime.graph.cuda import CUDAGraph  # noqa: E402

PROMPT, TOKENS = [5, 17, 42], 8
CONFIG = TransformerConfig(
    num_blocks=1, dim=32, hidden_dim=64, n_heads=2, n_kv_heads=2, norm_eps=1e-5, vocab_size=64,
    head_dim=16, rope_theta=100.0, rope_dim=16, v_head_dim=16, max_context=16,
)  # fmt: skip


def plant_bug():
    launch, launches = CUDAGraph.__call__, itertools.count(1)

    def forgetful_launch(graph, *arguments, **options):
        if next(launches) == 3:
            graph.updatable.remove(min(graph.var_vals_replace))
        return launch(graph, *arguments, **options)

    CUDAGraph.__call__ = forgetful_launch


if BUG:
    plant_bug()
Tensor.manual_seed(0)
model, random = Transformer(CONFIG), np.random.default_rng(0)
for weight in nn.state.get_parameters(model):
    values = random.standard_normal(weight.shape, dtype=np.float32) * (weight.shape[-1] ** -0.5)
    weight.replace(Tensor(values + (weight.ndim == 1))).realize()
for token in itertools.islice(model.generate(PROMPT, chunk_size=4), TOKENS):
    print(token)
