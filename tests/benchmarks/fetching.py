"""What one tensor costs to fetch from a 1 GB recording, beside a comparison of two.

The two runs agree bit for bit, which is the hardest baseline: equal hashes spare the comparison
from reading any values. All times are CPU time.
"""

import resource
import time

import numpy

import phaseshim
from harness import compare, phasediff, program

from . import Figure, NotMeasured

STEPS = 1100
GIGABYTE = 10**9
# Enough for the writer to fall behind without values giving way to digests.
SETTINGS = {"PHASESHIM_RING": "2G"}


def least_cpu_seconds(*arguments):
    def children():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def once():
        start = children()
        assert phasediff(*arguments).returncode == 0
        return children() - start

    return min(once() for _ in range(5))


def through_python(path):
    start = time.thread_time()
    with phaseshim.Report(path) as report:
        opened = time.thread_time()
        op = report.ops("scale", step=STEPS)[-1]
        array = report.output(op)
        return opened - start, time.thread_time() - opened, op, array


def measure(gpu):
    reports = {
        mode: gpu.record(
            program("deep_model"), mode, f"steps={STEPS}", env=SETTINGS, timeout=1200
        ).report
        for mode in ("eager", "replay")
    }
    sizes = [path.with_name(path.name + ".values").stat().st_size for path in reports.values()]
    if min(sizes) < GIGABYTE:
        raise NotMeasured("the ring filled up, so a recording holds less than 1 GB")
    assert compare(*reports.values())["verdict"] == "match"
    comparison = least_cpu_seconds(*reports.values())
    yield Figure("a full comparison of two 1 GB recordings", comparison, unit="s")

    target = gpu.folder / "tensor.npy"
    for mode, path in reports.items():
        opening, fetching, op, array = min(
            (through_python(path) for _ in range(3)), key=lambda result: result[0]
        )
        dump = least_cpu_seconds("dump", path, op.id, target)
        assert numpy.array_equal(numpy.load(target), array)
        yield Figure(f"phasediff dump from the {mode} run, over that", dump / comparison, 0.2)
        yield Figure(f"opening the {mode} run in Python", opening / comparison)
        yield Figure("then finding and fetching a tensor", fetching / comparison, 0.2)
