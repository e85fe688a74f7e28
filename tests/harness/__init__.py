"""What whole-program tests are written with. They run alike on the stand-in and on a real GPU.

    from harness import compare, program, validate_report

    def test_a_stale_pointer_is_found(gpu):
        eager = gpu.record(program("stale_pointer"), "eager")
        replay = gpu.record(program("stale_pointer"), "replay", env={"PHASESHIM_EVERY": "1"})
        validate_report(replay.report)
        assert compare(eager.report, replay.report)["verdict"] == "diverged"

The `gpu` fixture is a `Gpu` that works in the test's `tmp_path`; `module_gpu` is one for runs that
a module's tests share. The markers `pytorch`, `standin` and `checkout` are in pyproject.toml.
"""

from .gpu import Gpu, Process, Run, assert_no_added_synchronisation
from .paths import BUILD, CACHE, CORE, PHASEDIFF, PRELOAD, REPO, program
from .recording import Recording, attached, floats, printed, record_unharmed
from .reports import compare, phasediff, screen, validate_report

__all__ = [
    "BUILD",
    "CACHE",
    "CORE",
    "PHASEDIFF",
    "PRELOAD",
    "REPO",
    "Gpu",
    "Process",
    "Recording",
    "Run",
    "assert_no_added_synchronisation",
    "attached",
    "compare",
    "floats",
    "phasediff",
    "printed",
    "program",
    "record_unharmed",
    "screen",
    "validate_report",
]
