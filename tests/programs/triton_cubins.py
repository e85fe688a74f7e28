"""Compiles a Triton kernel for each architecture that is given, into SM.cubin. Needs no GPU."""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def gather(out, table, rows, unused, count):
    lanes = tl.arange(0, 128)
    row = tl.load(rows + tl.program_id(0))
    values = tl.load(table + row * count + lanes, mask=lanes < count)
    tl.store(out + tl.program_id(0) * count + lanes, values.to(tl.float32) * 3, mask=lanes < count)


TYPES = {"out": "*fp32", "table": "*fp16", "rows": "*i64", "unused": "*fp32", "count": "i32"}

for sm in sys.argv[1:]:
    source = triton.compiler.ASTSource(gather, TYPES)
    kernel = triton.compile(source, target=GPUTarget("cuda", int(sm), 32))
    Path(f"{sm}.cubin").write_bytes(kernel.asm["cubin"])
