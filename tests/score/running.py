"""Runs the injector and the recordings of a plan, in a folder."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import REPO

from .plan import workload_of

MODULES = {"PYTHONPATH": f"{REPO / 'tests'}:{REPO / 'python'}"}
TIME_LIMIT_S = 3600


class RunFailed(Exception):
    pass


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
    scripts = []
    for name, run in runs.items():
        variables = {**run["variables"], "PHASESHIM_OUTPUT": str(folder / f"{name}.json")}
        if run["arguments"][0].endswith(".py"):
            scripts.append({**run, "variables": variables, "stem": str(folder / name)})
        else:
            ended = gpu.record(*run["arguments"], env=variables, check=not run["may_fail"])
            (folder / f"{name}.out").write_bytes(ended.stdout)
    if scripts:
        record_scripts(gpu, scripts, jobs)


def record_scripts(gpu, scripts, jobs):
    listing = gpu.folder / "jobs.json"
    listing.write_text(json.dumps(scripts))
    command = gpu.machine.python, "-m", "score.forker", listing, jobs
    forker = gpu.start(*command, record=True, env=MODULES)
    may_fail = {script["stem"] for script in scripts if script["may_fail"]}
    for done in range(1, len(scripts) + 1):
        ended = json.loads(forker.read_line(TIME_LIMIT_S))
        if ended["status"] != 0 and not (ended["status"] == 1 and ended["stem"] in may_fail):
            with open(ended["stem"] + ".err", errors="replace") as errors:
                raise RunFailed(f"{ended['stem']} had status {ended['status']}:\n{errors.read()}")
        progress("recording", done, len(scripts))
    forker.wait()
