"""Runs one kernel on each of several tensors, and prints their addresses as JSON."""

import json

import torch


def blank(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


tensors = {
    "matrix": blank(3, 5),
    "scalar": blank(()),
    "half": blank(2, 3, 7, dtype=torch.float16),
    "bfloat16": blank(33, dtype=torch.bfloat16),
    "indices": blank(9, dtype=torch.int64),
    "mask": blank(11, dtype=torch.bool),
    "complex": blank(6, dtype=torch.complex64),
    "transposed": torch.empty_strided((3, 5), (1, 3), device="cuda"),
    "gaps": torch.empty_strided((3, 5), (8, 1), device="cuda"),
    "view": blank(4, 16)[2],
    "large": blank(3 << 18),
}
for tensor in tensors.values():
    tensor.fill_(1)
print(json.dumps({name: tensor.data_ptr() for name, tensor in tensors.items()}))
print(torch.__version__)
print(tensors["matrix"].cpu().numpy().tobytes().hex())
