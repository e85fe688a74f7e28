"""The main ratios of `probes` again, with PyTorch's kernels and its tensors' shapes."""

import json

from . import Figure, NotMeasured, program
from ._traffic import PERIOD, SETTLED, in_steps, share

LLAMA = (program("_llama.py"), "width=512", "layers=1", "vocabulary=512", "context=256")


def measure(gpu):
    if gpu.machine.real_gpu or not gpu.machine.pytorch_python:
        raise NotMeasured("it needs PyTorch and the stand-in's counters")
    # The stand-in's matrix products read more than a real one would, so the tensors' sizes count.
    needed = PERIOD * json.loads(gpu.run(*LLAMA).stdout)["bytes"]
    counts = in_steps(gpu, LLAMA, SETTLED, PERIOD, record=True, env={"PHASESHIM_LEVEL": "digest"})
    read = counts["probes", "bytes_read"] / needed
    yield Figure("bytes read by probes over those of the weights and the cache", read, 0.15)
    yield Figure("bytes sent at digest over those written", share(counts, "bytes_written"), 0.02)
    yield Figure("report per operation", counts["report"] / counts["program", "launches"], 100, "B")
