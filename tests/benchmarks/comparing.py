"""The comparison of two arrays in memory, beside numpy.allclose.

Half the elements differ in their last bit, so nothing can be skipped. Times are CPU time of all
threads together. NumPy has no bfloat16, and is given float32 copies whose making is not counted.
"""

import ctypes
import functools
import time

import numpy

from harness import BUILD

from . import Figure

# The second is the most that the shim keeps of a float32 tensor by default, and fits the cache.
COUNTS = (1 << 24, 1 << 16)
TOLERANCES = {"float32": 1e-5, "bfloat16": 0.02}


def least_seconds(call, count):
    def once():
        start = time.process_time()
        call()
        return time.process_time() - start

    return min(once() for _ in range(max(5, 20_000_000 // count)))


def arrays_of(dtype, count):
    """Both runs' elements as they are stored, and then as float32."""
    random = numpy.random.default_rng(0)
    shift, word = (0, numpy.uint32) if dtype == "float32" else (16, numpy.uint16)
    eager = (random.standard_normal(count, numpy.float32).view(numpy.uint32) >> shift).astype(word)
    stored = eager, eager + random.integers(0, 2, count, word)
    return stored, [(each.astype(numpy.uint32) << shift).view(numpy.float32) for each in stored]


def measure(_gpu):
    count_wrong = ctypes.CDLL(str(BUILD / "tests/benchmarks/libcomparing.so")).count_wrong
    count_wrong.argtypes = [ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64]
    count_wrong.restype = ctypes.c_int64

    # Once glibc has freed a large block it keeps smaller ones, which spares NumPy page faults.
    numpy.empty(16 << 20, numpy.uint8)
    for count in COUNTS:
        for dtype, tolerance in TOLERANCES.items():
            stored, (eager, replay) = arrays_of(dtype, count)
            pointers = [each.ctypes.data for each in stored]
            own = functools.partial(count_wrong, dtype.encode(), *pointers, count)
            baseline = functools.partial(numpy.allclose, replay, eager, rtol=tolerance)

            assert own() == 0
            assert baseline()
            speed = least_seconds(baseline, count) / least_seconds(own, count)
            yield Figure(f"{count:,} of {dtype}, times as fast as allclose", speed, at_least=5)
            stored[1][-1] ^= 1 << (8 * stored[1].itemsize - 2)
            assert own() == 1
