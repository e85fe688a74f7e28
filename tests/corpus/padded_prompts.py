"""Bug: a logit scale is frozen, behind products whose rows hold two prompts padded in length."""

import torch

from common import FIXED, REPLAY, graphed, norm, show, weight, zeros

LONGEST = 8
embedding, mix, head = weight(20, 16), weight(16, 16), weight(16, 10)
static_tokens, scale = zeros(2, LONGEST, dtype=torch.long), 1.0


def forward(tokens):
    return norm(embedding[tokens] @ mix) @ head * scale


def capture():
    return graphed(lambda: forward(static_tokens))


run = capture()
for length, scale in ((5, 1.0), (6, 1.0), (3, 2.0)):  # noqa: B007
    tokens = torch.randint(20, (2, length)).cuda()
    if FIXED:
        run = capture()
    if REPLAY:
        static_tokens[:, :length].copy_(tokens)
    logits = run() if REPLAY else forward(tokens)
    show(logits.cpu()[:, :length])
