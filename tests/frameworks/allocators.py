"""A table is unloaded and loaded again under a live graph, with PYTORCH_ALLOC_CONF's allocator.

Each time its memory goes back to the driver. Before the third step it returns to its old address,
so the values stay right, though that is a hazard. Before the fifth another tensor takes that
address, and the step must be captured again. With `bug` it is not.
"""

import json
import sys

import torch

REPLAY, BUG = sys.argv[1] == "replay", "bug" in sys.argv[2:]
# Over 1 MiB, so that the table shares no segment with the small tensors.
ROWS, WIDTH = 9000, 32

torch.manual_seed(0)
saved_table = torch.randn(ROWS, WIDTH)
table = saved_table.cuda()
rows, state = torch.zeros(4, dtype=torch.long).cuda(), torch.zeros(4, WIDTH).cuda()


def step():
    state.copy_((state + table.index_select(0, rows)).tanh())


def capture():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph, table.data_ptr()


if REPLAY:
    graph, captured_address = capture()
for number in range(1, 7):
    if number in (3, 5):
        reserved = torch.cuda.memory_reserved()
        del table
        torch.cuda.empty_cache()
        assert torch.cuda.memory_reserved() < reserved
        newcomer = torch.ones(ROWS, WIDTH).cuda() if number == 5 else None
        table = saved_table.cuda()
    rows.copy_(torch.randint(ROWS, (4,)))
    if REPLAY:
        if table.data_ptr() != captured_address and not BUG:
            graph, captured_address = capture()
        graph.replay()
    else:
        step()
    print(json.dumps(state.cpu().flatten().tolist()))
