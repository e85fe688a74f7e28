"""What a recorded decoder does to the device and the disk, by the stand-in's counters."""

from collections import Counter

PROBE = "phaseshim_"

# A region rests after 32 steps, and of the 32 steps from the 40th, one rechecks it.
SETTLED, PERIOD = 40, 32


def totals(run) -> Counter:
    """Keys are (who, what), where who is "probes" or "program", and "report" for its bytes."""
    counts = Counter({name: run.counters[name] for name in ("synchronisations", "nodes_run")})
    counts["program", "launches"] += run.counters["copies"] + run.counters["memsets"]
    for name, kernel in run.counters["kernels"].items():
        who = "probes" if name.startswith(PROBE) else "program"
        counts.update({(who, what): count for what, count in kernel.items()})
    if run.report:
        counts["report"] = run.report.stat().st_size
    return counts


def in_steps(gpu, command, first, count, **options) -> Counter:
    """The totals of `count` steps after the `first`, as the difference of two runs."""
    options["env"] = {"PHASESHIM_WHEN_FULL": "wait", **options.get("env", {})}
    short, long = (
        totals(gpu.run(*command, f"steps={steps}", timeout=3000, **options))
        for steps in (first, first + count)
    )
    long.subtract(short)
    return long


def in_period(gpu, command, env) -> Counter:
    """The totals of a period at `digest`, from one step that rechecks and one that rests."""
    env = {"PHASESHIM_LEVEL": "digest", "PHASESHIM_RECHECK": 2, **env}
    full, resting = (in_steps(gpu, command, first, 1, record=True, env=env) for first in (0, 5))
    return Counter({key: full[key] + (PERIOD - 1) * resting[key] for key in full})


def share(counts: Counter, what: str) -> float:
    return counts["probes", what] / counts["program", what]
