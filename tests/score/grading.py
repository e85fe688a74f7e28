"""Holds phasediff's answers against the truth."""

import re
from pathlib import Path

from harness import compare

ALARMS = ("diverged", "hazard")
MARKS = ("detected", "located", "labelled")


def is_suspect(finding, suspect, latest_replay):
    source = finding.get("source") or {}
    named = Path(source.get("file") or "").name, source.get("line"), finding.get("range") or ""
    if named != ("model.py", suspect["line"], "/".join(suspect["range"])):
        return False
    if suspect["replay"] is None:
        return finding["replay"] <= latest_replay
    return finding["replay"] == suspect["replay"]


def is_located(finding, truth, reads):
    if "suspects" not in truth:
        return finding["replay"] in truth["replays"] and bool(re.search(truth["op"], finding["op"]))
    pairs = enumerate(zip(reads.split(), truth["right_reads"], strict=False), 1)
    wrong = (replay for replay, (read, right) in pairs if int(read) != right)
    latest_replay = next(wrong, len(truth["right_reads"]))
    return any(is_suspect(finding, suspect, latest_replay) for suspect in truth["suspects"])


def mark(answer, truth, reads):
    """Only the first finding counts, and of its causes only the first."""
    if answer["verdict"] not in ALARMS:
        return dict.fromkeys(MARKS, False)
    finding = answer["findings"][0]
    return {
        "detected": True,
        "located": is_located(finding, truth, reads),
        "labelled": finding["cause"] in truth["causes"],
    }


def describe_place(line, ranges, replay):
    return f"line {line}{f' in {ranges}' if ranges else ''}{f', replay {replay}' if replay else ''}"


def describe_truth(truth):
    if "suspects" in truth:
        places = " or ".join(
            describe_place(each["line"], "/".join(each["range"]), each["replay"])
            for each in truth["suspects"]
        )
    else:
        places = f"{truth['op']}, replay {' or '.join(map(str, truth['replays']))}"
    return f"{' or '.join(truth['causes'])} at {places}"


def describe_answer(answer):
    if answer["verdict"] not in ALARMS:
        return ": ".join(filter(None, (answer["verdict"], answer.get("reason"))))
    finding = answer["findings"][0]
    line = (finding.get("source") or {}).get("line")
    place = describe_place(line, finding.get("range"), finding["replay"]) if line else None
    place = place or f"replay {finding['replay']}"
    return f"{answer['verdict']}: {finding['cause']} at {finding['short_op']}, {place}"


def grade(trial, folder):
    """A correct run is judged alone too, where only an alarm is wrong."""
    eager, replay = (folder / f"{run}.json" for run in (trial.eager, trial.replay))
    answer = compare(eager, replay)
    result = {"name": trial.name, "group": trial.group, "kind": trial.kind, "what": trial.what}
    if trial.truth:
        marks = mark(answer, trial.truth, replay.with_suffix(".out").read_text())
        result |= {"marks": marks, "wanted": describe_truth(trial.truth)}
        return result | {
            "got": describe_answer(answer),
            "discarded": trial.truth.get("discarded", 0),
        }
    got, alone = describe_answer(answer), compare(replay)
    if answer["verdict"] not in ALARMS and alone["verdict"] in ALARMS:
        answer, got = alone, f"of the replay alone, {describe_answer(alone)}"
    marks = {"quiet": answer["verdict"] not in ALARMS, "matched": answer["verdict"] == "match"}
    return result | {"marks": marks, "wanted": "match", "got": got}
