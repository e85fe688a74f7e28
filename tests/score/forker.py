"""Imports PyTorch once, and forks a child for each script that is to run.

    python -m score.forker JOBS.json PARALLEL

A job has the `arguments` of a script, its `variables`, and a `stem` for its .out and .err files.
The shim starts at a child's first CUDA call, so each child is recorded as a program of its own.
This prints a line of JSON as each ends: its `stem` and its exit `status`.
"""

import ctypes
import gc
import importlib
import json
import os
import runpy
import signal
import sys
import traceback
from pathlib import Path

TIME_LIMIT_S = 600


def run_script(job):
    for descriptor, suffix in ((1, ".out"), (2, ".err")):
        with open(job["stem"] + suffix, "wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.environ.update(job["variables"])
    sys.argv = job["arguments"]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    signal.alarm(TIME_LIMIT_S)
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        return int(bool(end.code))
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def start(job):
    if pid := os.fork():
        return pid
    # Exit handlers run last first. So the shim's run, and PyTorch's, which are slow, do not.
    libc = ctypes.CDLL(None)
    libc.on_exit(libc._exit, None)
    status = run_script(job)
    sys.stdout.flush()
    sys.stderr.flush()
    libc.exit(status)


def main():
    waiting, parallel = json.loads(Path(sys.argv[1]).read_text()), int(sys.argv[2])
    importlib.import_module("torch").set_num_threads(1)
    importlib.import_module("score.serving")
    gc.freeze()
    running = {}
    while waiting or running:
        if waiting and len(running) < parallel:
            job = waiting.pop(0)
            running[start(job)] = job["stem"]
        else:
            pid, status = os.wait()
            ended = {"stem": running.pop(pid), "status": os.waitstatus_to_exitcode(status)}
            print(json.dumps(ended), flush=True)


if __name__ == "__main__":
    main()
