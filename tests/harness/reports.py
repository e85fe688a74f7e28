"""Runs phasediff, and checks reports against their schema."""

import functools
import json
import subprocess
from pathlib import Path

import jsonschema

from .gpu import TIMEOUT, assert_no_sanitizer_report
from .paths import IN_CHECKOUT, PHASEDIFF, REPORT_SCHEMA

EXIT_STATUS = {"match": 0, "diverged": 1, "hazard": 1, "inconclusive": 2}


def phasediff(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Runs phasediff, giving its `returncode` and its `stdout` and `stderr` as text."""
    command = [str(word) for word in (PHASEDIFF, *arguments)]
    result = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert_no_sanitizer_report(result.stderr)
    return result


def compare(*arguments: object) -> dict:
    """Gives what `phasediff --json` prints, having checked that its exit status agrees."""
    result = phasediff("--json", *arguments)
    assert result.stdout, f"phasediff gave no verdict (status {result.returncode}): {result.stderr}"
    answer = json.loads(result.stdout)
    assert result.returncode == EXIT_STATUS[answer["verdict"]], result.stdout
    return answer


def screen(*arguments: object) -> str:
    """Gives what phasediff prints, having checked that it fits one screen."""
    result = phasediff(*arguments)
    assert result.stderr == ""
    lines = result.stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert all(line.isprintable() for line in lines)
    return result.stdout


def validate_report(path: Path) -> dict:
    """Gives the parsed report, having checked it against docs/report.schema.json."""
    report = json.loads(path.read_text())
    if not _validator().is_valid(report):
        error = jsonschema.exceptions.best_match(_explainer().iter_errors(report))
        raise AssertionError(f"{path}, at {error.json_path}: {error.message}")
    return report


@functools.cache
def _validator():
    """The compiled one is far faster, but a bundle holds pure Python alone."""
    if not IN_CHECKOUT:
        return _explainer()
    import jsonschema_rs

    return jsonschema_rs.validator_for(json.loads(REPORT_SCHEMA.read_text()))


@functools.cache
def _explainer():
    schema = json.loads(REPORT_SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)
    validator.check_schema(schema)
    return validator(schema)
