"""Bug: three graphs a step share a pool, and from the third step two run in the other order."""

import torch

from common import FIXED, graphed, show, weight, zeros

text_weight, image_weight, head = weight(32, 32), weight(32, 32), weight(32, 8)
text, image = zeros(4, 32), zeros(4, 32)
pool = None if FIXED else torch.cuda.graph_pool_handle()
features = {}


def encode_text():
    features["text"] = torch.tanh(text @ text_weight)


def encode_image():
    features["image"] = image @ image_weight


def fuse():
    return (features["text"] * features["image"]) @ head


*encoders, fusion = (graphed(piece, pool=pool) for piece in (encode_text, encode_image, fuse))
for step in range(4):
    text.copy_(torch.randn(4, 32))
    image.copy_(torch.randn(4, 32))
    for encode in encoders if step < 2 else reversed(encoders):
        encode()
    show(fusion())
