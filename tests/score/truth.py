"""Draws the faults, and finds what each one does, with no shim and no phasediff.

    python -m score.truth SEED NUMBER...

A taped graph copies each operation's result aside. A fault's tapes are compared, bit for bit and in
the real rows, with those of the same graph without it. This prints a line of JSON for each number.
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import sys

import torch
from torch.overrides import TorchFunctionMode

from . import model
from .plan import Fault, draw_fault, draw_workload, workload_of
from .serving import PADDING_SLOT, Crash, GraphDecoder, Server, fingerprint
from .surgery import last_captured

TAPE_BYTES = 1 << 18


@dataclasses.dataclass
class Operation:
    place: dict
    last_node: int
    last_copy: int
    span: slice
    uses_cache: bool


class Tape(TorchFunctionMode):
    """Its memory is not the graph's, so the graph reuses its own just as it does with no tape."""

    def __init__(self, rows, layers):
        super().__init__()
        self.caches = [cache for layer in layers for cache in (layer.keys, layer.values)]
        self.rows, self.used, self.operations = rows, 0, []
        self.memory = torch.empty(TAPE_BYTES, dtype=torch.uint8, device="cuda")

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        stream = torch.cuda.current_stream().cuda_stream
        node = last_captured(stream)
        if node != (self.operations[-1].last_copy if self.operations else None):
            is_store = function is torch.Tensor.__setitem__
            span = self.keep(args[0][:PADDING_SLOT] if is_store else result[: self.rows])
            uses_cache = any(args[0] is cache for cache in self.caches)
            last_copy = last_captured(stream)
            self.operations.append(Operation(self.place(), node, last_copy, span, uses_cache))
        return result

    def keep(self, values):
        span = slice(self.used, self.used + values.nbytes)
        self.memory[span].view(values.dtype).view(values.shape).copy_(values)
        self.used = span.stop + -span.stop % 8
        return span

    @staticmethod
    def place():
        frame = sys._getframe()
        while frame.f_code.co_filename != model.__file__:
            frame = frame.f_back
        return {"range": list(model.scopes), "line": frame.f_lineno}

    def read(self):
        memory = self.memory[: self.used].cpu().numpy()
        return [memory[operation.span].tobytes() for operation in self.operations]


class TapedDecoder(GraphDecoder):
    def __init__(self, rows, served, *arguments):
        self.tape, self.tapes = Tape(rows, served.layers), []
        super().__init__(served, *arguments)

    def capture(self, *arguments):
        with self.tape:
            return super().capture(*arguments)

    def edit(self, chain):
        """Numbers the nodes as the graph with no tape has them, each with the copies after it."""
        self.owners, groups, start = [], [], 0
        for number, operation in enumerate(self.tape.operations):
            last, end = map(chain.nodes.index, (operation.last_node, operation.last_copy))
            self.owners += [number] * (last + 1 - start)
            groups += [*([index] for index in range(start, last)), range(last, end + 1)]
            start = end + 1
        if self.has("drop-node"):
            chain.drop_node(groups[self.fault.target][0])
        if self.has("drop-edge"):
            # Chance picks the order in a run, so this takes the one that the edge ruled out.
            groups.insert(self.fault.target, groups.pop(self.fault.target + 1))
            chain.reorder(itertools.chain(*groups))

    def __call__(self, *arguments):
        outputs = super().__call__(*arguments)
        self.tapes.append(self.tape.read())
        return outputs


def run_taped(workload, fault=None):
    server = Server(workload)
    reads = list(server.serve(functools.partial(TapedDecoder, workload.rows), fault))
    return server.decoder, reads


@functools.cache
def fault_free(seed, index):
    """A workload is drawn again if rounding alone gives the two runs different tokens."""
    for attempt in itertools.count():
        workload = draw_workload(seed, index, attempt)
        decoder, reads = run_taped(workload)
        if [tokens for tokens, _ in reads] == [tokens for tokens, _ in Server(workload).serve()]:
            places = [operation.place for operation in decoder.tape.operations]
            assert len(set(map(str, places))) == len(places), "two operations share a line"
            return workload, decoder, reads


def suspects(fault: Fault, good, bad):
    """The operations that a finding may name, each with its replay if that is certain."""
    wrong = [
        (number, replay)
        for replay, tapes in enumerate(zip(good.tapes, bad.tapes, strict=True), 1)
        for number, (wanted, actual) in enumerate(zip(*tapes, strict=True))
        if wanted != actual
    ]
    if fault.kind == "drop-edge":
        return [(good.owners[fault.target + end], None) for end in (0, 1)]
    if fault.kind == "drop-node" and wrong[0][0] == good.owners[fault.target]:
        return [wrong[0], next(each for each in wrong if each[0] != wrong[0][0])]
    return wrong[:1]


def results(decoder):
    """The sampler's scores and the tokens, which the step's last two operations give."""
    return [tape[-2:] for tape in decoder.tapes]


def find_fault(seed, number):
    workload, good, reads = fault_free(seed, workload_of(number))
    for attempt in itertools.count():
        fault = draw_fault(seed, number, attempt, len(good.owners))
        with contextlib.suppress(Crash):
            bad, _ = run_taped(workload, fault)
            if results(bad) != results(good):
                break
    named = [(good.tape.operations[each], replay) for each, replay in suspects(fault, good, bad)]
    return {
        "number": number,
        "workload": dataclasses.asdict(workload),
        "fault": dataclasses.asdict(fault),
        "discarded": attempt,
        "right_reads": [fingerprint(read) for read in reads],
        "suspects": [{**operation.place, "replay": replay} for operation, replay in named],
        "in_cache": any(operation.uses_cache for operation, _ in named),
    }


def main():
    seed, *numbers = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    with torch.no_grad():
        for number in numbers:
            print(json.dumps(find_fault(seed, number)), flush=True)


if __name__ == "__main__":
    main()
