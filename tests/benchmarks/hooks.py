"""The instructions that the shim adds to a launch. What the driver runs is left out."""

import shutil

from . import Figure, NotMeasured
from ._callgrind import OUTSIDE_DRIVER, profile

TARGETS = {"off": 50, "trace": 2000, "values": 6000}
KERNELS = 200
STEPS = 11
PARTS = {
    "work_resolve": "finding the regions",
    "work_from_launch": "copying the arguments",
    "names_of_call": "finding the caller",
    "on_callback": "CUPTI's callbacks",
    "recorder_open_entry": "queueing",
    "plan_create": "laying out the snapshots",
    "probe_kernel": "sizing the probes",
}


def direct(gpu):
    words = (f"kernels={KERNELS}", f"steps={STEPS}")
    plain, launches = profile(gpu, *words), KERNELS * (STEPS - 1)
    for level, target in TARGETS.items():
        cost = profile(gpu, *words, level=level)
        added = (cost[OUTSIDE_DRIVER] - plain[OUTSIDE_DRIVER]) / launches
        yield Figure(f"instructions added per launch at {level}", added, target)
        for function, job in PARTS.items():
            if cost[function]:
                yield Figure(f"  {job}", cost[function] / launches)


def graphs(gpu):
    def per_launch(nodes):
        cost = profile(gpu, "replay", f"kernels={nodes}", "steps=3", level="values")
        return cost[OUTSIDE_DRIVER] / 2

    few, many = per_launch(10), per_launch(10_000)
    yield Figure("instructions per launch of a graph of 10 nodes", few)
    # The allocator's share varies a little.
    yield Figure("the same for 10,000 nodes, over that", many / few, 1.1)


def measure(gpu):
    if gpu.machine.real_gpu or not shutil.which("valgrind"):
        raise NotMeasured("it needs valgrind and the stand-in")
    yield from direct(gpu)
    yield from graphs(gpu)
