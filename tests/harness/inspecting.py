"""Runs phasediff list, show, dump and map."""

import json
import shlex
from pathlib import Path

import numpy

from .reports import phasediff


def text_of(*arguments: object) -> str:
    result = phasediff(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert all(line.isprintable() for line in result.stdout.splitlines())
    return result.stdout


def json_of(*arguments: object) -> dict:
    return json.loads(phasediff(*arguments, "--json").stdout or text_of(*arguments))


def listed(report: Path, *filters: object) -> list[dict]:
    return json_of("list", report, *filters)["operations"]


def dumped(report: Path, operation: object, *options: object) -> numpy.ndarray:
    target = report.with_name("dumped.npy")
    text_of("dump", report, operation, target, *options)
    return numpy.load(target)


def refusal(*arguments: object) -> str:
    """The one line that phasediff complains with."""
    result = phasediff(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    return result.stderr


def variables_in(text: str) -> dict[str, str]:
    """The last that it gives for a second run, as a shell would read them."""
    rest = text[text.rindex("PHASESHIM_LEVEL=values ") :].replace("\\\n", "")
    words = shlex.split(rest.splitlines()[0])
    assert all(word.startswith("PHASESHIM_") for word in words), words
    return dict(word.split("=", 1) for word in words)
