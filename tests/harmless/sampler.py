"""Samples tokens from a bfloat16 model, whose padded replay rounds differently.

Usage: sampler.py eager|replay multinomial|top-k|top-p STEPS [seed|prompt]
The last word gives this run another seed or prompt."""

import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "corpus"))
from common import REPLAY, Tower, graphed, weight, zeros

SAMPLER, STEPS, OTHER = sys.argv[2], int(sys.argv[3]), sys.argv[4:]
ROWS, BUCKET, VOCABULARY = 6, 8, 256
tower = Tower(2, torch.bfloat16)
embedding = torch.randn(VOCABULARY, Tower.WIDTH).bfloat16().cuda()
head = weight(Tower.WIDTH, VOCABULARY, torch.bfloat16)
tokens = zeros(BUCKET if REPLAY else ROWS, dtype=torch.long)


def sample(logits):
    if SAMPLER == "top-k":
        logits, candidates = logits.topk(8)
        return candidates.gather(1, torch.multinomial(logits.float().softmax(-1), 1))[:, 0]
    probabilities = logits.float().softmax(-1)
    if SAMPLER == "top-p":
        ordered, candidates = probabilities.sort(descending=True)
        kept = ordered.masked_fill(ordered.cumsum(-1) - ordered > 0.8, 0)
        return candidates.gather(1, torch.multinomial(kept, 1))[:, 0]
    return torch.multinomial(probabilities, 1)[:, 0]


step = graphed(lambda: sample((tower(embedding[tokens]) @ head)[:ROWS]))
torch.cuda.manual_seed(8 if "seed" in OTHER else 7)
chosen = torch.arange(ROWS) + ("prompt" in OTHER)
for _ in range(STEPS):
    tokens[:ROWS].copy_(chosen)
    chosen = step().cpu()
    print(chosen.tolist())
