"""Whether the shim's memory stays flat as a run goes on."""

from . import Figure, program

BUDGET_MIB = 256
STEPS = 50


def added(gpu, mode, steps):
    """MiB on the host and on the device. The ring counts in full, since a real driver pins it."""
    words = (program("launches"), mode, "kernels=100", f"steps={steps}")
    ring_mib = 128
    # A small ring is touched all over in either run, and the rest is added below.
    env = {"PHASESHIM_RING": "1M", "PHASESHIM_WHEN_FULL": "wait"}
    plain, recorded = (
        [float(word) for word in gpu.run(*words, record=record, env=env).stdout.split()]
        for record in (False, True)
    )
    return recorded[0] - plain[0] + ring_mib - 1, recorded[1] - plain[1]


def measure(gpu):
    for mode in ("eager", "replay"):
        short, long = added(gpu, mode, STEPS), added(gpu, mode, 10 * STEPS)
        for side, before, after in zip(("host", "device"), short, long, strict=True):
            yield Figure(f"{side} memory added, {mode}", after, BUDGET_MIB, "MiB")
            yield Figure(
                f"  of that, since {STEPS} of {10 * STEPS} steps", after - before, 2, "MiB"
            )
