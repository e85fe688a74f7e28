"""Sets what the shim took for a kernel's regions beside what the kernel touched on the stand-in."""

import collections
from dataclasses import dataclass

from .gpu import Gpu
from .recording import Recording


@dataclass
class Tally:
    launches: int = 0
    regions: int = 0
    ghosts: int = 0  # Regions that were not touched.
    read_only: int = 0
    write_only: int = 0
    missed: int = 0  # Touches that no region holds.
    misjudged: int = 0  # Touches that go against the access of every region that holds them.

    def add(self, regions: list[dict], touches: list[tuple[str, int]]) -> None:
        def holds(region: dict, address: int) -> bool:
            return 0 <= address - int(region["at"], 16) < region["bytes"]

        def allows(region: dict, how: str) -> bool:
            return region.get("access") != "read" if how == "w" else "write_only" not in region

        self.launches += 1
        self.regions += len(regions)
        for region in regions:
            self.ghosts += not any(holds(region, address) for _, address in touches)
            self.read_only += not allows(region, "w")
            self.write_only += not allows(region, "r")
        for how, address in touches:
            holders = [region for region in regions if holds(region, address)]
            self.missed += not holders
            self.misjudged += bool(holders) and not any(allows(region, how) for region in holders)


def tally_run(tally: Tally, gpu: Gpu, *command: object, **variables: str) -> None:
    """The program must launch its kernels one after another."""
    log = gpu.folder / "touches"
    log.unlink(missing_ok=True)
    env = {"STANDIN_TOUCHES": log, "PHASESHIM_LEVEL": "trace", **variables}
    recording = Recording(gpu.record(*command, env=env).report)
    symbols = {kernel["id"]: kernel["symbol"] for kernel in recording.of_type("kernel")}
    launches = collections.defaultdict(collections.deque)
    for symbol, *touches in map(str.split, log.read_text().splitlines()):
        launches[symbol].append([(touch[0], int(touch[1:], 16)) for touch in touches])
    for op in recording.of_kind("kernel"):
        tally.add(op["regions"], launches[symbols[op["kernel"]]].popleft())
