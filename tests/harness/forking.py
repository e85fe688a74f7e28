"""Runs PyTorch scripts as children of fork_server.py. Each environment and thread has its own."""

import atexit
import json
import os
import select
import signal
import subprocess
import threading
from pathlib import Path

SERVER = Path(__file__).with_name("fork_server.py")

_servers: dict[str, subprocess.Popen] = {}


def run_forked(command: list[str], env: dict[str, str], job: dict, timeout: float):
    """Gives the job's pid and status. `command` and `env` are the server's."""
    key = json.dumps([command, env, threading.get_ident()], sort_keys=True)
    if key not in _servers or _servers[key].poll() is not None:
        pipe = subprocess.PIPE
        _servers[key] = subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, bufsize=0)
    server = _servers[key]
    server.stdin.write(json.dumps(job).encode() + b"\n")
    pid = int(server.stdout.readline())
    if not select.select([server.stdout], [], [], timeout)[0]:
        os.killpg(pid, signal.SIGKILL)
    return pid, int(server.stdout.readline())


@atexit.register
def _stop_servers() -> None:
    for server in _servers.values():
        server.communicate()
