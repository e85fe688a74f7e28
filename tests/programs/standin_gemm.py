"""Multiplies one row by one matrix, in batches of several sizes and over a short and a long k.

Prints a JSON list: for each product its kernel's name, the row's result, and that result's largest
difference from float64 on the CPU, as a share of the largest value.
"""

import ctypes
import json

import torch

driver = ctypes.CDLL("libcuda.so.1")


class KernelNodeParams(ctypes.Structure):
    _fields_ = (("function", ctypes.c_void_p), ("rest", ctypes.c_byte * 64))


def only_kernel_name(graph):
    node, count = ctypes.c_void_p(), ctypes.c_size_t(1)
    params, name = KernelNodeParams(), ctypes.c_char_p()
    handle = ctypes.c_void_p(graph.raw_cuda_graph())
    assert driver.cuGraphGetNodes(handle, ctypes.byref(node), ctypes.byref(count)) == 0
    assert driver.cuGraphKernelNodeGetParams_v2(node, ctypes.byref(params)) == 0
    assert driver.cuFuncGetName(ctypes.byref(name), ctypes.c_void_p(params.function)) == 0
    return name.value.decode()


def multiply(row, matrix, rows):
    batch = torch.full((rows, len(row)), float("nan"))
    batch[0] = row
    batch, on_gpu = batch.cuda(), matrix.cuda()
    eager = batch @ on_gpu
    graph = torch.cuda.CUDAGraph(keep_graph=True)
    with torch.cuda.graph(graph):
        replayed = batch @ on_gpu
    graph.replay()

    result, exact = eager[0].cpu(), row.double() @ matrix.double()
    assert torch.equal(result, replayed[0].cpu())
    return {
        "k": len(row),
        "rows": rows,
        "kernel": only_kernel_name(graph),
        "result": result.tolist(),
        "error": float((result - exact).abs().max() / exact.abs().max()),
    }


torch.manual_seed(0)
operands = [(torch.randn(k), torch.randn(k, 32)) for k in (48, 200)]
print(json.dumps([multiply(*pair, rows) for pair in operands for rows in (2, 3, 4, 7, 8, 16)]))
