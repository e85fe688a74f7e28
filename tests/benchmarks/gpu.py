"""What recording costs in time on a real GPU. On the stand-in it runs at a tiny size, to show that
it works, and gives no figures."""

import json
from collections import Counter

from . import Figure, NotMeasured, program

# The timed steps come after the weights have begun to rest, and hold whole periods of sampling.
FULL_SIZE = ("steps=192", "timed=128")
TINY = ("width=512", "layers=1", "vocabulary=64", "context=16", "steps=3", "timed=2")

RULES = {
    "schema": 1,
    "machines": [
        {
            "name": "cache",
            "initial": "read",
            "transitions": [
                {"on": {"kernel": "*index_copy*"}, "expect": ["read", "stored"], "next": "stored"},
                {"on": {"kernel": "*[sS]oft[mM]ax*"}, "expect": "stored", "next": "read"},
            ],
        }
    ],
}
WAYS = {
    "digest": ({"PHASESHIM_LEVEL": "digest"}, 1.2),
    "the default": ({}, 1.5),
    "PHASESHIM_EVERY=64": ({"PHASESHIM_EVERY": 64}, 1.01),
    "two phase rules alone": ({"PHASESHIM_LEVEL": "trace", "PHASESHIM_RULES": "rules.json"}, 1.02),
}


def survey(report) -> Counter:
    """Counts a report's records, a line at a time, and then removes it: it may fill gigabytes."""
    counts = Counter()
    with report.open() as lines:
        counts["lost"] = '"state":"done"' not in next(lines)
        for record in (json.loads(line.rstrip(",\n")) for line in lines if line.startswith('{"t"')):
            counts[record["t"]] += 1
            counts["lost"] += record["t"] == "gap" or bool(
                {"dropped", "unfinished"} & record.keys()
            )
            counts["outputs seen"] += record["t"] == "ran" and bool(record["out"])
    report.unlink()
    report.with_name(report.name + ".values").unlink()
    return counts


def decoder(gpu, size, batch, ways=tuple(WAYS)):
    command = (program("_llama.py"), *size, f"batch={batch}")
    (gpu.folder / "rules.json").write_text(json.dumps(RULES))
    plain = json.loads(gpu.run(*command, "hooks=1").stdout)
    yield Figure(f"a plain step at batch {batch}", 1000 * plain["step"], unit="ms")
    yield Figure("  over that: hooks that clone each output", plain["with_hooks"] / plain["step"])
    for way in ways:
        env, target = WAYS[way]
        run = gpu.record(*command, env=env)
        counts = survey(run.report)
        assert counts["matched"] == (2 if "PHASESHIM_RULES" in env else 0)
        assert not counts["violation"]
        yield Figure(f"  over that: {way}", json.loads(run.stdout)["step"] / plain["step"], target)
        yield Figure("    launches dropped or lost", counts["lost"], 0)
        seen = counts["outputs seen"] / (counts["node"] * counts["replay"])
        yield Figure("    replayed nodes with an output seen", 100 * seen, unit="%")


def hashing(gpu, mebibytes):
    command = (program("bandwidth"), f"mib={mebibytes}")
    env = {"PHASESHIM_LEVEL": "digest", "PHASESHIM_MAX_DIGEST": "1G", "PHASESHIM_RECHECK": 1}
    run = gpu.record(*command, env=env)
    counts = survey(run.report)
    assert not counts["lost"]
    # A copy moves each byte twice.
    copying = float(gpu.run(*command, "copy").stdout) / 2
    ratio = copying / float(run.stdout)
    yield Figure("bandwidth of hashing, over a copy's reads and writes", ratio, at_least=0.8)


def figures(gpu, size, mebibytes):
    yield from hashing(gpu, mebibytes)
    for batch in (1, 32):
        yield from decoder(gpu, size, batch)


def measure(gpu):
    if not gpu.machine.pytorch_python:
        raise NotMeasured(gpu.machine.how_to_get_pytorch)
    if gpu.machine.real_gpu:
        return figures(gpu, FULL_SIZE, 512)
    count = len(list(figures(gpu, TINY, 1)))
    raise NotMeasured(f"{count} figures came of a tiny model, and say nothing of a GPU")
