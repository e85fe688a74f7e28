"""Imports PyTorch once, which is most of a small program's time, and forks for each script.

It reads a job a line, as JSON: the script's `arguments`, its `variables`, its `cwd`, and the files
for its `stdout` and `stderr`. It answers with the child's pid, and then with its exit status. The
shim starts at a child's first CUDA call, so each is recorded as a program of its own.
"""

import gc
import importlib
import json
import os
import runpy
import sys
from pathlib import Path


def serve():
    """Returns a job in each child, and None in the server when its input ends."""
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    return None


def become(job):
    os.setsid()
    streams = (os.devnull, "rb"), (job["stdout"], "wb"), (job["stderr"], "wb")
    for descriptor, (path, mode) in enumerate(streams):
        with open(path, mode) as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(job["cwd"])
    os.environ.update(job["variables"])
    sys.argv = job["arguments"]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    importlib.import_module("torch")
    gc.freeze()
    if job := serve():
        become(job)
