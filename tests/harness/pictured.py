"""Small imagined programs that the tests of all three picture formats show."""

import contextlib
from pathlib import Path

from .synthetic import SyntheticRun, record_alone, record_pair, two_layers

# Each would end or begin something in one of the formats.
MARKUP = "</script><img src=x onerror=alert(1)><!-- \"'&amp; ]]> @DATA@ é"
HOSTILE = MARKUP + "\x1b[2J\n\x01\udcff\uffff"
# As XML has it. HTML and Perfetto can hold U+FFFF.
SPELLED = MARKUP + r"\x1b[2J\x0a\x01\xff"


def violation(replay: int, op: str = "scale(float*)", machine: str = "kv") -> dict:
    def update(number):
        return {"op": op, "step": number, "replay": number, "in_graph": True}

    phases = {"expected": ["idle"], "next": "stored", "actual": "stored"}
    updates = {"by": update(replay), "set_by": update(replay - 1)}
    return {"t": "violation", "machine": 1, "name": machine, **phases, **updates}


def with_verdict(folder: Path, verdict: str) -> tuple[Path, Path]:
    def program(run):
        two_layers(run, bug=verdict == "diverged")
        if verdict == "hazard" and run.replaying:
            run.records += [violation(2), violation(3)]
        if verdict == "inconclusive":
            x = run.tensor("float32", 2)
            run.upload(x, run.either([1, 2], [1, 5]))
            run.download(x)

    return record_pair(folder, program)


def with_hostile_names(folder: Path) -> tuple[Path, Path]:
    """It diverges, and has a violation. The folder, a range, a file and a machine are HOSTILE."""

    def program(run):
        run.records += [
            {"t": "range", "id": 1, "name": HOSTILE},
            {"t": "source", "id": 1, "file": HOSTILE.replace("/", "|"), "line": 8},
        ]
        two_layers(run, bug=True, name=HOSTILE)
        for record in run.records:
            if record.get("kind") == "kernel":
                record |= {"range": 1, "source": 1}
        if run.replaying:
            run.records.append(violation(2, HOSTILE, HOSTILE))

    inside = folder / HOSTILE
    inside.mkdir(parents=True)
    return record_pair(inside, program)


def with_frozen_scalar(folder: Path) -> Path:
    """One report, whose second replay differs from the direct pass before it."""

    def program(run):
        x, y = (run.tensor("float32", 3, typed=False) for _ in range(2))
        run.upload(x, [1.5, 2.5, 3.5])
        for scale, graph in [(2, False), (2, True), (3, False), (2, True)]:
            with run.graph() if graph else contextlib.nullcontext():
                run.kernel("scale", {y: [1.5 * scale, 2.5 * scale, 3.5 * scale]}, x, scalar=scale)

    return record_alone(folder, program)


def with_ranks(folder: Path) -> tuple[Path, Path]:
    """Two folders of three ranks, of which the middle one diverges."""
    folders = folder / "eager", folder / "replay"
    for replaying, inside in enumerate(folders):
        inside.mkdir()
        for rank in range(3):
            run = SyntheticRun(bool(replaying))
            run.process = {"rank": rank, "pid": 10 + rank}
            two_layers(run, bug=rank == 1)
            run.save(inside / f"rank-{rank}.json")
    return folders


def with_many_steps(folder: Path, steps: int, nodes: int) -> tuple[Path, Path]:
    """Each step is a graph and a copy to the host. The very last node gets an element wrong."""

    def program(run):
        x = run.tensor("float32", 2)
        for step in range(3):
            with run.graph():
                for node in range(nodes):
                    wrong = run.replaying and (step, node) == (2, nodes - 1)
                    run.kernel(f"layer{node}", {x: [node + 1, node + 1 + wrong]})
            run.download(x)
        # Writing every step out would take far longer than reading it.
        usual = [record for record in run.records if record["t"] in ("op", "replay", "ran")]
        length = len(usual) // 3
        del run.records[-2 * length :]
        for step in range(2, steps + 1):
            like = usual[2 * length :] if step == steps else usual[length : 2 * length]
            run.records += [each | {"step": step} if "step" in each else each for each in like]

    return record_pair(folder, program)


def with_freed_memory(folder: Path) -> tuple[Path, Path]:
    """The values agree, but the graph's output is freed before its second and third replay."""

    def program(run):
        x, y = run.tensor("float32", 2), run.tensor("float32", 2)
        run.upload(x, [1, 2])
        for step in (1, 2, 3):
            if step == 2 and run.replaying:
                ended = {key: y.region[key] for key in ("at", "bytes", "owner")}
                run.records.append({"t": "release", "of": "allocation", "step": 2, **ended})
            with run.graph():
                run.kernel("scale", {y: [step, step]}, x)
            run.download(y)

    return record_pair(folder, program)
