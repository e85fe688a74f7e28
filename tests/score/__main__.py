"""The command line of scripts/score."""

import argparse
import contextlib
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from harness import Gpu
from harness.machine import Machine

from .grading import grade
from .plan import WORKLOADS
from .running import find_faults, record
from .summary import lines, summarise
from .trials import SETTINGS, Plan, Trial

LISTING, SCHEMA = "trials.json", 1
INJECTED = re.compile(rf"({'|'.join(SETTINGS)})-(clean-(?=[1-{WORKLOADS}]$))?([1-9]\d*)")


def fail(message):
    print(f"score: {message}", file=sys.stderr)
    sys.exit(2)


def whole_number(text):
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not '{text}'")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/score", usage="see scripts/score --help")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--real-gpu", action="store_true")
    parser.add_argument("--seed", type=whole_number, default=1)
    parser.add_argument("--count", type=whole_number, default=200)
    parser.add_argument("--subset", type=whole_number, default=40)
    parser.add_argument("--no-programs", action="store_true")
    parser.add_argument("--only", action="append")
    parser.add_argument("--jobs", type=whole_number, default=0)
    folders = parser.add_mutually_exclusive_group()
    folders.add_argument("--keep", type=Path)
    folders.add_argument("--rejudge", type=Path)
    options = parser.parse_args()
    options.jobs = options.jobs or min(len(os.sched_getaffinity(0)), 8)
    return options


def draw_faults(gpu, options):
    """Gives pairs of a setting and the truth about a fault."""

    def find(numbers):
        return find_faults(gpu, options.seed, numbers, options.jobs)

    if options.only:
        matches = filter(None, map(INJECTED.fullmatch, options.only))
        wanted = sorted({(match[1], int(match[3])) for match in matches})
        truths = {truth["number"]: truth for truth in find({number for _, number in wanted})}
        return [(setting, truths[number]) for setting, number in wanted]
    truths = find(range(1, options.count + 1))
    # Few faults start in the cache, and they are the ones that its size can hide.
    cache_first = sorted(truths, key=lambda truth: not truth["in_cache"])
    subsets = {"digest": truths[: options.subset], "large-cache": cache_first[: options.subset]}
    chosen = {"values": truths} | subsets
    return [(setting, truth) for setting in chosen for truth in chosen[setting]]


def make_plan(gpu, options):
    plan = Plan()
    for setting, truth in draw_faults(gpu, options):
        plan.add_fault(setting, truth)
    if not options.no_programs:
        plan.add_programs()
    return plan


def narrow(plan, names):
    if names:
        if unknown := set(names) - {trial.name for trial in plan.trials}:
            fail(f"no trial is named '{min(unknown)}'; see scripts/score --help")
        plan.narrow(lambda trial: trial.name in names)
    if not plan.trials:
        fail("these options leave nothing to score")


def record_trials(options, folder, scratch):
    machine = Machine.detect(options.real_gpu)
    if not machine.pytorch_python:
        fail(machine.how_to_get_pytorch)
    (scratch / "work").mkdir()
    with contextlib.closing(Gpu(machine, scratch / "work")) as gpu:
        plan = make_plan(gpu, options)
        narrow(plan, options.only)
        record(gpu, plan.runs, folder, options.jobs)
    listing = {"schema": SCHEMA, "seed": options.seed, "trials": list(map(asdict, plan.trials))}
    listing["gpu"] = "real" if options.real_gpu else "stand-in"
    (folder / LISTING).write_text(json.dumps(listing, indent=1))


def read_listing(folder):
    try:
        listing = json.loads((folder / LISTING).read_text())
        if listing["schema"] != SCHEMA:
            fail(f"{folder / LISTING} has schema {listing['schema']}, and this reads {SCHEMA}")
        trials = [Trial(**trial) for trial in listing["trials"]]
        return Plan(trials), listing["seed"], listing["gpu"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        fail(f"{folder} is not a folder that --keep has filled: {error}")


def main():
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.rejudge or options.keep or Path(scratch, "runs")).absolute()
        if not options.rejudge:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / LISTING).unlink(missing_ok=True)
                record_trials(options, folder, Path(scratch))
            except (OSError, AssertionError) as error:
                fail(error)
        plan, seed, gpu = read_listing(folder)
        narrow(plan, options.only)
        with ThreadPoolExecutor(options.jobs) as pool:
            results = list(pool.map(lambda trial: grade(trial, folder), plan.trials))
    score = summarise(results, seed, gpu)
    print(json.dumps(score) if options.json else "\n".join(lines(score)))
    return 1 if score["missed_targets"] else 0


sys.exit(main())
