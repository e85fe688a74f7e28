"""phasediff beside json.load on 100,000 operations, and then on ten and a hundred times as many.

Times are CPU time, user and system. The longest pair needs 25 GB of disk.
"""

import gc
import json
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from harness import PHASEDIFF

from . import Figure, NotMeasured
from ._long_reports import Repeater

PROGRAM = Path(__file__).with_name("_decoding.py")
FULL_BATCH, PADDED_BATCH = 4, 3
DISK_PER_OPERATION = 2500


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    scratch_bytes: int


def peak_mebibytes(pid):
    """getrusage would count this process's memory too, which the child had before its exec."""
    status = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2]
    return int(status.split()[0]) / 1024 if status else 0


def scratch_bytes(pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in lines if line.endswith("(deleted)")]
    return sum(int(end, 16) - int(begin, 16) for begin, end in ranges)


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def judge(reports, operations):
    start, peak, scratch = children_seconds(), 0, 0
    with subprocess.Popen([PHASEDIFF, "--json", *reports], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, peak_mebibytes(process.pid))
            scratch = max(scratch, scratch_bytes(process.pid))
            time.sleep(0.01)
        answer = json.load(process.stdout)
    assert answer["verdict"] == "match"
    assert answer["coverage"]["compared"] >= operations
    return Cost(children_seconds() - start, peak, scratch)


def load_seconds(reports):
    """Without the garbage collector, which would double it."""
    seconds = 0
    gc.disable()
    for path in reports:
        with path.open() as file:
            start = time.thread_time()
            document = json.load(file)
            seconds += time.thread_time() - start
            del document
    gc.enable()
    return seconds


def record(gpu, batch):
    return {
        mode: Repeater(gpu.record(PROGRAM, mode, str(batch)).report) for mode in ("eager", "replay")
    }


def lengthen(gpu, repeaters, operations):
    steps = operations // repeaters["eager"].operations_per_step
    return [each.write(gpu.folder / f"long-{mode}.json", steps) for mode, each in repeaters.items()]


def beside_json(gpu, repeaters, what):
    reports = lengthen(gpu, repeaters, 10**5)
    own = min(judge(reports, 10**5).seconds for _ in range(3))
    baseline = min(load_seconds(reports) for _ in range(3))
    return Figure(f"100,000 operations {what}, over json.load", own / baseline, 2)


def growth(gpu, repeaters):
    last = None
    for operations, repeats in ((10**5, 5), (10**6, 3), (10**7, 1)):
        if shutil.disk_usage(gpu.folder).free < DISK_PER_OPERATION * operations:
            raise NotMeasured(f"the disk has no room for {operations:,} operations")
        reports = lengthen(gpu, repeaters, operations)
        os.sync()
        costs = [judge(reports, operations) for _ in range(repeats)]
        cost = min(costs)._replace(mebibytes=max(each.mebibytes for each in costs))
        name = f"{operations:,} operations"

        yield Figure(f"{name}: time", cost.seconds, unit="s")
        yield Figure(f"{name}: peak resident size", cost.mebibytes, unit="MiB")
        yield Figure(f"{name}: scratch files", cost.scratch_bytes / 10**9, unit="GB")
        if last:
            yield Figure(f"{name}: time over a tenth's", cost.seconds / last.seconds, 12)
            yield Figure(f"{name}: memory over a tenth's", cost.mebibytes / last.mebibytes, 2)
        last = cost


def measure(gpu):
    if not gpu.machine.pytorch_python:
        raise NotMeasured("it needs PyTorch")
    full = record(gpu, FULL_BATCH)
    yield beside_json(gpu, full, "with equal results")
    yield beside_json(gpu, record(gpu, PADDED_BATCH), "with a padded batch and rounding")
    yield from growth(gpu, full)
