"""One run of the decoder, which prints a fingerprint of what the host read at each step.

serve.py '{"workload": {...}, "cache_bytes": 0, "replay": true, "fault": {...}}'
"""

import json
import sys

import torch

from score.plan import Fault, Workload
from score.serving import GraphDecoder, Server, fingerprint

run = json.loads(sys.argv[1])
fault = Fault(**run["fault"]) if run.get("fault") else None
with torch.no_grad():
    server = Server(Workload(**run["workload"]), run["cache_bytes"])
    for read in server.serve(GraphDecoder if run["replay"] else None, fault):
        print(fingerprint(read))
