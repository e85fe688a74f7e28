"""A trial is a pair of runs and the right verdict on it. This makes the list of them."""

import json
from dataclasses import dataclass, field

from harness import BUILD, REPO

from .plan import BUCKET, CAUSES, Fault, workload_of

# Each cache tensor of `large-cache` is over PHASESHIM_MAX_DIGEST's default.
SETTINGS = {
    "values": {"level": "values", "cache_bytes": 0},
    "digest": {"level": "digest", "cache_bytes": 0},
    "large-cache": {"level": "values", "cache_bytes": 9 << 20},
}
PROGRAMS = "programs"


@dataclass
class Trial:
    name: str  # What --only takes.
    group: str  # A setting, or PROGRAMS.
    kind: str
    what: str
    eager: str  # The names of its runs.
    replay: str
    truth: dict | None = None  # None if the program is correct.


@dataclass
class Plan:
    trials: list[Trial] = field(default_factory=list)
    runs: dict[str, dict] = field(default_factory=dict)

    def add_run(self, name, arguments, variables, may_fail=False):
        arguments = list(map(str, arguments))
        self.runs[name] = {"arguments": arguments, "variables": variables, "may_fail": may_fail}
        return name

    def add_serving(self, name, setting, workload, **run):
        run |= {"workload": workload, "cache_bytes": SETTINGS[setting]["cache_bytes"]}
        arguments = REPO / "tests/score/serve.py", json.dumps(run)
        variables = {"PHASESHIM_LEVEL": SETTINGS[setting]["level"]}
        return self.add_run(name, arguments, variables)

    def add_fault(self, setting, truth):
        """Adds the fault, and once for its workload the same pair with no fault."""
        workload, fault, index = truth["workload"], truth["fault"], workload_of(truth["number"])
        eager = f"{setting}-eager-{index + 1}"
        if eager not in self.runs:
            self.add_serving(eager, setting, workload, replay=False)
            name = self.add_serving(f"{setting}-clean-{index + 1}", setting, workload, replay=True)
            self.trials.append(Trial(name, setting, "no fault", describe(workload), eager, name))
        name = f"{setting}-{truth['number']}"
        self.add_serving(name, setting, workload, replay=True, fault=fault)
        what = f"{Fault(**fault)}; {describe(workload)}"
        truth = {**truth, "causes": [CAUSES[fault["kind"]]]}
        self.trials.append(Trial(name, setting, fault["kind"], what, eager, name, truth))

    def add_programs(self):
        for folder in ("cases", "corpus"):
            labels = json.loads((REPO / "tests" / folder / "expected.json").read_text())
            for name, expected in labels.items():
                if expected["verdict"] != "inconclusive":
                    self.add_program(folder, name, expected)

    def add_program(self, folder, name, expected):
        script = REPO / "tests" / folder / f"{name}.py"
        command = [script] if script.exists() else [BUILD / "tests/corpus/corpus", name]
        what = f"tests/{folder}/{name}.{'py' if script.exists() else 'cuh'}"

        def run(suffix, *mode):
            stops = mode == ("replay",) and "stops" in expected
            return self.add_run(name + suffix, [*command, *mode], expected.get("env", {}), stops)

        eager, replay = run("-eager", "eager"), run("", "replay")
        if expected["verdict"] == "match":
            self.trials.append(Trial(name, PROGRAMS, "correct", what, eager, replay))
            return
        self.trials.append(Trial(name, PROGRAMS, "planted bug", what, eager, replay, expected))
        # A fix of the corpus leaves the eager run alone.
        eager = run("-fixed-eager", "eager", "fixed") if folder == "cases" else eager
        fixed = run("-fixed", "replay", "fixed")
        self.trials.append(Trial(fixed, PROGRAMS, "fixed", what, eager, fixed))

    def narrow(self, keep):
        self.trials = [trial for trial in self.trials if keep(trial)]
        needed = {run for trial in self.trials for run in (trial.eager, trial.replay)}
        self.runs = {name: run for name, run in self.runs.items() if name in needed}


def describe(workload):
    padded = ", padded" if workload["rows"] < BUCKET else ""
    read = "tokens and logprobs" if workload["logprobs"] else "tokens"
    return f"{workload['dtype']}{padded}, the host reads {read}"
