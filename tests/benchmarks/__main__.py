"""Runs the benchmarks, and prints their figures."""

import argparse
import contextlib
import dataclasses
import importlib
import json
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Gpu
from harness.machine import Machine

from . import Figure, NotMeasured


def measure(name: str, machine: Machine) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        with contextlib.closing(Gpu(machine, folder)) as gpu:
            yield from importlib.import_module(f"benchmarks.{name}").measure(gpu)


def describe(figure: Figure) -> str:
    unit = f" {figure.unit}" if figure.unit else ""
    target = "" if figure.at_most is None else f" (at most {figure.at_most:g})"
    target += "" if figure.at_least is None else f" (at least {figure.at_least:g})"
    value = f"{figure.value:,.0f}" if figure.value >= 1000 else f"{figure.value:.3g}"
    return f"{figure.what}: {value}{unit}{target}{'' if figure.is_met else ' MISSED'}"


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

    # Each as it comes, so that a run which is cut short still shows what it has measured.
    def show(line: str) -> None:
        if not options.json:
            print(line, flush=True)

    for name in options.names or known:
        show(name)
        results[name] = []
        try:
            for figure in measure(name, machine):
                results[name].append(dataclasses.asdict(figure))
                all_met &= figure.is_met
                show(f"  {describe(figure)}")
        except NotMeasured as reason:
            results[name] = None
            show(f"  not measured: {reason}")
    if options.json:
        print(json.dumps({"gpu": "real" if options.real_gpu else "stand-in", **results}))
    return 0 if all_met else 1


sys.exit(main())
