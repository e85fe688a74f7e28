"""Each row of docs/promises.md names a test, and those tests exist."""

import re

import pytest

from harness import REPO

pytestmark = pytest.mark.checkout


def defined_tests():
    def names(files, pattern):
        return {name for path in REPO.glob(files) for name in re.findall(pattern, path.read_text())}

    return (
        names("tests/test_*.py", r"(?m)^ *def (test_\w+)")
        | names("tests/unit/**/*.c", r"(?m)^Test\(\w+,\s*(\w+)")
        | {f"scripts/{path.name}" for path in (REPO / "scripts").iterdir()}
    )


def test_each_promise_names_tests_that_exist():
    lines = (REPO / "docs/promises.md").read_text().splitlines()
    last_cells = [line.split("|")[-2].strip() for line in lines if line.startswith("| ")]
    rows = [re.findall(r"`([^`]+)`", cell) for cell in last_cells if cell != "Tests"]
    assert rows
    assert all(rows)
    assert {name for row in rows for name in row} - defined_tests() == set()
