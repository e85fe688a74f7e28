"""What the probes add to the device's work and to the report, in a decoder's steady state.

The ratios of bytes do not depend on the depth, so there one layer stands for all.
"""

from . import Figure, NotMeasured, program
from ._traffic import PERIOD, SETTLED, in_period, in_steps, share

DECODER = program("decoder")
# At this width every weight and the cache are small enough to probe, which is the dearest case.
NARROW = (DECODER, "replay", "width=512", "context=256")
# A layer of the 8B model, with a cache of 16 MiB.
WIDE = (DECODER, "replay", "width=4096", "context=4096")
DEEP = (DECODER, "replay", "width=512", "layers=32", "context=8")
DIGEST = {"PHASESHIM_LEVEL": "digest"}


def structure(gpu):
    plain, recorded = (in_steps(gpu, DEEP, 1, 1, record=record) for record in (False, True))
    added = recorded["probes", "launches"] / plain["nodes_run"]
    yield Figure("kernels added per node, 32 layers", added, 1.05)
    waits = recorded["synchronisations"] - plain["synchronisations"]
    yield Figure("synchronisations added", waits, 0)
    for download in ("blocking", "async"):
        env = {"PHASESHIM_EVERY": 64}
        unsampled = in_steps(gpu, (*NARROW, download), 2, 4, record=True, env=env)
        what = f"probes in a step that is not sampled, {download} copy to the host"
        yield Figure(what, unsampled["probes", "launches"] / 4, 0)


def traffic(name, counts):
    read, sent = share(counts, "bytes_read"), share(counts, "bytes_written")
    yield Figure(f"bytes read by probes over the program's, {name}", read, 0.15)
    yield Figure("  bytes sent at digest over those written", sent, 0.02)
    yield Figure("  sent in a step", counts["probes", "bytes_written"] / PERIOD / 1024, unit="KiB")


def report_size(gpu):
    counts = in_steps(gpu, DEEP, 1, 1, record=True)
    yield Figure("report per operation", counts["report"] / counts["program", "launches"], 100, "B")


def measure(gpu):
    if gpu.machine.real_gpu:
        raise NotMeasured("it needs the stand-in's counters")
    yield from structure(gpu)
    for batch in (1, 8):
        counts = in_steps(
            gpu, (*NARROW, f"batch={batch}"), SETTLED, PERIOD, record=True, env=DIGEST
        )
        yield from traffic(f"width 512, batch {batch}", counts)
    yield from traffic("width 4096, batch 1", in_period(gpu, WIDE, {}))
    yield from report_size(gpu)
