"""Adds graded trials up, and prints the score."""

from .grading import MARKS
from .trials import PROGRAMS

# In per cent, for the injected faults at the default settings. Each planted bug must get all marks.
TARGETS = {"detected": 100, "located": 95, "labelled": 90}


def tally(results):
    bad = [result["marks"] for result in results if "detected" in result["marks"]]
    good = [result["marks"] for result in results if "quiet" in result["marks"]]
    return {
        "faults": len(bad),
        **{mark: sum(marks[mark] for marks in bad) for mark in MARKS},
        "correct_runs": len(good),
        "false_alarms": sum(not marks["quiet"] for marks in good),
        "inconclusive": sum(marks["quiet"] and not marks["matched"] for marks in good),
    }


def split(results, key):
    parts = {}
    for result in results:
        parts.setdefault(result[key], []).append(result)
    return parts


def missed_targets(groups):
    missed = [f"no false alarm in {name}" for name in groups if groups[name]["false_alarms"]]
    for name, targets in (("values", TARGETS), (PROGRAMS, dict.fromkeys(MARKS, 100))):
        missed += [
            f"{percent}% {mark} in {name}"
            for mark, percent in targets.items()
            if name in groups and 100 * groups[name][mark] < percent * groups[name]["faults"]
        ]
    return missed


def summarise(results, seed, gpu):
    groups = {
        name: tally(part) | {"kinds": {k: tally(v) for k, v in split(part, "kind").items()}}
        for name, part in split(results, "group").items()
    }
    command = f"scripts/score{' --real-gpu' * (gpu == 'real')} --seed {seed} --only"
    misses = [
        result | {"command": f"{command} {result['name']}"}
        for result in results
        if not all(result["marks"].values())
    ]
    discarded = sum(each.get("discarded", 0) for each in results if each["group"] == "values")
    score = {"schema": 1, "gpu": gpu, "seed": seed, "discarded": discarded, "groups": groups}
    return score | {"misses": misses, "missed_targets": missed_targets(groups)}


def row(name, counts):
    def share(mark):
        return f"{counts[mark]} ({counts[mark] / counts['faults']:.1%})" if counts["faults"] else ""

    return f"{name:<16}{counts['faults']:>7}" + "".join(f"{share(mark):>14}" for mark in MARKS)


def name_miss(marks):
    if "quiet" in marks:
        return "inconclusive" if marks["quiet"] else "false alarm"
    failed = [mark for mark in MARKS if not marks[mark]] if marks["detected"] else ["detected"]
    return ", ".join(f"not {mark}" for mark in failed)


def lines(score):
    for miss in score["misses"]:
        yield f"{miss['name']}: {name_miss(miss['marks'])} ({miss['what']})"
        yield from (f"  {field:<8}{miss[field]}" for field in ("wanted", "got", "command"))
    if score["misses"]:
        yield ""
    yield f"{'':<16}{'faults':>7}{''.join(f'{mark:>14}' for mark in MARKS)}  false alarms"
    for name, group in score["groups"].items():
        undecided = f", {group['inconclusive']} inconclusive" if group["inconclusive"] else ""
        yield f"{row(name, group)}  {group['false_alarms']} of {group['correct_runs']}{undecided}"
        if name != PROGRAMS:
            kinds = group["kinds"].items()
            yield from (row(f"  {kind}", counts) for kind, counts in kinds if counts["faults"])
    missed = ", ".join(score["missed_targets"])
    outcome = f"targets missed: {missed}" if missed else "all targets are met"
    yield f"\nseed {score['seed']}, on the {score['gpu']} GPU"
    yield f"draws left out, since they changed no value or stopped the server: {score['discarded']}"
    yield outcome
