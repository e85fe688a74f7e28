"""Runs the benchmarks, and prints their figures."""

import argparse
import contextlib
import dataclasses
import importlib
import json
import pkgutil
import sys
import tempfile
from pathlib import Path

from harness import Gpu
from harness.machine import Machine

from . import Figure, NotMeasured


def measure(name: str, machine: Machine) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        with contextlib.closing(Gpu(machine, folder)) as gpu:
            return list(importlib.import_module(f"benchmarks.{name}").measure(gpu))


def describe(figure: Figure) -> str:
    unit = f" {figure.unit}" if figure.unit else ""
    target = "" if figure.at_most is None else f" (at most {figure.at_most:g})"
    return f"{figure.what}: {figure.value:.3g}{unit}{target}{'' if figure.is_met else ' MISSED'}"


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--real-gpu", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no benchmark is named {min(unknown)}; there are: {', '.join(known)}")

    machine, results, all_met = Machine.detect(options.real_gpu), {}, True
    for name in options.names or known:
        try:
            figures = measure(name, machine)
            results[name] = [dataclasses.asdict(figure) for figure in figures]
            lines = [describe(figure) for figure in figures]
            all_met &= all(figure.is_met for figure in figures)
        except NotMeasured as reason:
            results[name], lines = None, [f"not measured: {reason}"]
        if not options.json:
            print(name, *lines, sep="\n  ", flush=True)
    if options.json:
        print(json.dumps({"gpu": "real" if options.real_gpu else "stand-in", **results}))
    return 0 if all_met else 1


sys.exit(main())
