"""Runs the injector and the recordings of a plan, in a folder."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import REPO

from .plan import workload_of

MODULES = {"PYTHONPATH": f"{REPO / 'tests'}:{REPO / 'python'}"}
TIME_LIMIT_S = 3600


def progress(what, done, total):
    if sys.stderr.isatty():
        print(f"\r{what}: {done} of {total}", end="\n" * (done == total), file=sys.stderr)


def find_faults(gpu, seed, numbers, jobs):
    """Gives the truth about each fault. A workload's faults share a process."""
    shares = [[each for each in numbers if workload_of(each) % jobs == job] for job in range(jobs)]
    command = gpu.machine.python, "-m", "score.truth", seed
    processes = [(gpu.start(*command, *share, env=MODULES), share) for share in shares if share]
    truths = []
    with ThreadPoolExecutor(jobs) as pool:
        for run in pool.map(lambda each: each[0].wait(TIME_LIMIT_S), processes):
            truths += map(json.loads, run.stdout.splitlines())
            progress("drawing faults", len(truths), len(numbers))
    return sorted(truths, key=lambda truth: truth["number"])


def record(gpu, runs, folder, jobs):
    """Leaves NAME.json, NAME.json.values and NAME.out for each run."""

    def record_one(name):
        run = runs[name]
        variables = {**run["variables"], "PHASESHIM_OUTPUT": folder / f"{name}.json"}
        ended = gpu.record(*run["arguments"], env=variables, check=not run["may_fail"])
        (folder / f"{name}.out").write_bytes(ended.stdout)

    with ThreadPoolExecutor(jobs) as pool:
        for done, _ in enumerate(pool.map(record_one, runs), 1):
            progress("recording", done, len(runs))
