"""A simulation in NVIDIA's cuda.core, whose `replay` captures a step with a GraphBuilder.

The source of heat moves before the fourth step, so the step is captured again and the graph is
updated. With `bug` it is not.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, launch

REPLAY, BUG = sys.argv[1] == "replay", "bug" in sys.argv[2:]
CELLS, SOURCES = 64, (10, 10, 10, 40, 40, 40)

device = Device()
device.set_current()
stream = device.create_stream()
ptx = Path(os.environ["PHASESHIM_BUILD"], "tests/frameworks/heat.ptx").read_bytes()
module = ObjectCode.from_ptx(ptx)
heat, diffuse = module.get_kernel("heat"), module.get_kernel("diffuse")
rod, scratch, power = (device.allocate(4 * count, stream=stream) for count in (CELLS, CELLS, 1))
rod.fill(0, stream=stream)


def check(result):
    assert result == (driver.CUresult.CUDA_SUCCESS,), result


def step(queue, source):
    launch(queue, LaunchConfig(grid=1, block=1), heat, rod, power, np.int32(source))
    launch(queue, LaunchConfig(grid=1, block=CELLS), diffuse, scratch, rod, np.int32(CELLS))
    rod.copy_from(scratch, stream=queue)


def capture(source):
    builder = device.create_graph_builder().begin_building()
    step(builder, source)
    return builder.end_building()


if REPLAY:
    captured_source = SOURCES[0]
    graph = capture(captured_source).complete()
    graph.upload(stream)

temperatures = np.empty(CELLS, np.float32)
for number, source in enumerate(SOURCES):
    check(driver.cuMemcpyHtoDAsync(power.handle, np.float32([number + 1.5]), 4, stream.handle))
    if REPLAY:
        if source != captured_source and not BUG:
            graph.update(capture(source))
            captured_source = source
        graph.launch(stream)
    else:
        step(stream, source)
    check(driver.cuMemcpyDtoHAsync(temperatures, rod.handle, temperatures.nbytes, stream.handle))
    stream.sync()
    print(json.dumps(temperatures.tolist()))
