"""One run of the decoder, which prints a fingerprint of what the host read at each step.

Its argument is JSON: a `workload`, `cache_bytes`, whether to `replay`, and any `fault`.
"""

import contextlib
import ctypes
import json
import sys
from pathlib import Path

import torch

sys.path.pop(0)
sys.path.insert(0, str(Path(__file__).parents[1]))

from score.plan import Fault, Workload
from score.serving import Crash, GraphDecoder, Server, fingerprint

# Exit handlers run last first. So the shim's run, and PyTorch's, a third of the time, do not.
libc = ctypes.CDLL(None)
libc.on_exit(libc._exit, None)

run = json.loads(sys.argv[1])
fault = Fault(**run["fault"]) if "fault" in run else None
torch.set_num_threads(1)
# What a fault leaves in memory is chance, and may be a token that stops the server.
with torch.no_grad(), contextlib.suppress(Crash):
    server = Server(Workload(**run["workload"]), run["cache_bytes"])
    for read in server.serve(GraphDecoder if run["replay"] else None, fault):
        print(fingerprint(read), flush=True)
libc.exit(0)
