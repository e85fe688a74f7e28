"""Usage: tally.py STATUS FILE...

Prints "N passed, N failed, N skipped" for a run that ended with STATUS and wrote the given results:
Meson's testlog.json or pytest's JUnit XML. Missing files are passed over. A run that failed without
a failed test, as when the build breaks, counts as one failure. Exits 1 if anything failed.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

TAP_CASE = re.compile(r"^(not )?ok\b(.*)$", re.MULTILINE)
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")
MESON_OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def count_meson_test(test):
    """A program that speaks TAP counts once for each case, and any other program once."""
    output = test.get("stdout", "") + "\n" + test.get("stderr", "")
    counts = Counter(
        "failed" if failed else "skipped" if "# SKIP" in rest else "passed"
        for failed, rest in TAP_CASE.findall(output)
    )
    outcome = MESON_OUTCOMES.get(test["result"], "failed")
    # A report from a child process, or one that UBSan recovers from, leaves the status at 0.
    if outcome != "failed" and SANITIZER_REPORT.search(output):
        print(f"{test['name']}: a sanitizer reported an error:\n{output}")
        outcome = "failed"
    if not counts or (outcome == "failed" and not counts["failed"]):
        counts[outcome] += 1
    return counts


def count_meson(path):
    tests = map(json.loads, path.read_text().splitlines())
    return sum(map(count_meson_test, tests), Counter())


def count_junit(path):
    counts = Counter()
    for case in ElementTree.parse(path).iterfind(".//testcase[@name]"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            counts["failed"] += 1
        else:
            counts["skipped" if "skipped" in tags else "passed"] += 1
    return counts


def main(status, *files):
    counts = Counter()
    for path in filter(Path.exists, map(Path, files)):
        counts += count_junit(path) if path.suffix == ".xml" else count_meson(path)
    if status != "0":
        counts["failed"] = max(counts["failed"], 1)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
