"""The instructions that the shim adds to a launch. The driver's part is counted in calls."""

import shutil

from . import Figure, NotMeasured
from ._callgrind import profile

TARGETS = {"off": 50, "trace": 2000, "values": 6000}
KERNELS = 200
STEPS = 4


def direct(gpu):
    words = (f"kernels={KERNELS}", f"steps={STEPS}")
    plain, launches = profile(gpu, *words), KERNELS * (STEPS - 1)
    for level, target in TARGETS.items():
        cost = profile(gpu, *words, level=level)
        added = (cost.instructions - plain.instructions) / launches
        yield Figure(f"instructions added per launch at {level}", added, target)
        if level != "off":
            yield Figure(
                "  driver calls added", (cost.driver_calls - plain.driver_calls) / launches
            )
            yield Figure("  instructions on the shim's thread", cost.writing / KERNELS / STEPS)


def graphs(gpu):
    def per_launch(nodes):
        cost = profile(gpu, "replay", f"kernels={nodes}", f"steps={STEPS}", level="values")
        return cost.instructions / (STEPS - 1)

    few, many = per_launch(10), per_launch(10_000)
    yield Figure("instructions per launch of a graph of 10 nodes", few)
    # The allocator's share varies a little.
    yield Figure("the same for 10,000 nodes, over that", many / few, 1.1)


def measure(gpu):
    if gpu.machine.real_gpu or not shutil.which("valgrind"):
        raise NotMeasured("it needs valgrind and the stand-in")
    yield from direct(gpu)
    yield from graphs(gpu)
