"""What signatures add to a PyTorch program's start-up, and which ghost pointers they remove."""

import resource

from harness import REPO
from harness.touches import Tally, tally_run

from . import Figure, NotMeasured

CASES = REPO / "tests/cases"
ROUNDS = 5


def cpu_seconds(gpu, setting, cache):
    """Of a program that is all start-up: it runs a few steps of a tiny decoder."""

    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    env = {"PHASESHIM_SIGNATURES": setting, "XDG_CACHE_HOME": gpu.folder / cache}
    before = spent()
    gpu.record(CASES / "decode.py", "replay", env=env)
    return spent() - before


def start_up(gpu):
    """Other work on the machine only ever adds to a time, so the least of each kind counts."""
    cpu_seconds(gpu, "auto", "warm")
    rounds = [
        [
            cpu_seconds(gpu, "off", "warm"),
            cpu_seconds(gpu, "auto", "warm"),
            cpu_seconds(gpu, "auto", f"cold-{number}"),
        ]
        for number in range(ROUNDS)
    ]
    off, warm, cold = map(min, zip(*rounds, strict=True))
    yield Figure("CPU time added to start-up, warm cache", 100 * (warm / off - 1), 10, "%")
    yield Figure("CPU time added to start-up, empty cache", 100 * (cold / off - 1), None, "%")


def ghosts(gpu):
    on, off = Tally(), Tally()
    for case in sorted(set(CASES.glob("*.py")) - {CASES / "common.py"}):
        tally_run(on, gpu, case, "eager")
        tally_run(off, gpu, case, "eager", PHASESHIM_SIGNATURES="off")
    yield Figure("thousands of launches", on.launches / 1000)
    yield Figure("regions never touched, signatures off", 100 * off.ghosts / off.regions, None, "%")
    yield Figure("regions never touched, signatures on", 100 * on.ghosts / on.regions, None, "%")
    yield Figure("ghost pointers removed", 100 * (1 - on.ghosts / off.ghosts), None, "%")
    yield Figure("regions known to be only read", 100 * on.read_only / on.regions, None, "%")
    yield Figure("accesses that lost their region", on.missed - off.missed, 0)
    yield Figure("accesses against a region's direction", on.misjudged, 0)


def measure(gpu):
    if not gpu.machine.pytorch_python:
        raise NotMeasured(gpu.machine.how_to_get_pytorch)
    yield from start_up(gpu)
    if not gpu.machine.real_gpu:
        yield from ghosts(gpu)
