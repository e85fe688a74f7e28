"""For tests of the commands that run programs: phasediff run, record and check."""

import contextlib
import shlex
import socket
import time
from pathlib import Path

from .gpu import TIMEOUT, Gpu, Process, Run
from .paths import PHASEDIFF, program


def model(*words: object) -> str:
    """A shell command for tests/programs/tiny_model.c."""
    return shlex.join(map(str, (program("tiny_model"), *words)))


# Stands for a race that probes hide. A real one does not show on every run.
SHY_BUG = model("replay", "branches") + ' "$(test "$PHASESHIM_LEVEL" = trace && echo factor=4)"'


def start(gpu: Gpu, *arguments: object, env: dict | None = None) -> Process:
    """Starts phasediff with the GPU in reach, and with its temporary files in `scratch(gpu)`."""
    return gpu.start(PHASEDIFF, *arguments, env={"TMPDIR": scratch(gpu), **(env or {})})


def finish(gpu: Gpu, *arguments: object, env: dict | None = None) -> Run:
    return start(gpu, *arguments, env=env).wait(check=False)


def scratch(gpu: Gpu) -> Path:
    (gpu.folder / "tmp").mkdir(exist_ok=True)
    return gpu.folder / "tmp"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def request(port: int, byte: str = "x") -> str:
    """A shell command that has the model's server take one step, and waits for that."""
    return f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port} && printf %s {byte} >&3 && cat <&3'"


# Never ends, and leaves the ids of three processes in `pids`: a child, an orphan in a session of
# its own, and itself.
HANG = (
    "sleep 1000 & echo $! > started; (setsid sleep 1000 & echo $! >> started); "
    "echo $$ >> started; mv started pids; wait"
)


def wait_until(condition) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(folder: Path) -> list[str]:
    """Those of HANG's processes that still run."""
    pids = (folder / "pids").read_text().split()
    assert len(pids) == 3
    alive = []
    for pid in pids:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z":
                alive.append(pid)
    return alive
