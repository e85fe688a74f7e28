"""The PyTorch adapter gives each region its tensor's bounds, dtype and shape."""

import functools
import json

import pytest

from harness import Recording, program

pytestmark = [pytest.mark.pytorch, pytest.mark.xdist_group("adapter")]

# bytes, dtype, shape, offset
TENSORS = {
    "matrix": (60, "float32", [3, 5], 0),
    "scalar": (4, "float32", [1], 0),
    "half": (84, "float16", [2, 3, 7], 0),
    "bfloat16": (66, "bfloat16", [33], 0),
    "indices": (72, "int64", [9], 0),
    "mask": (11, "bool", [11], 0),
    "complex": (48, "float32", [6, 2], 0),
    "transposed": (60, "float32", [5, 3], 0),
    "gaps": (84, "float32", None, 0),
    "view": (128, "float32", [4, 16], 128),
    "large": (3 << 20, "float32", [3 << 18], 0),
}
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}


class Fills:
    """A run of the program, and the region that the fill of each tensor starts at."""

    def __init__(self, gpu, **env):
        run = gpu.record(program("torch_tensors.py"), env=env)
        addresses, self.version, self.matrix = run.stdout.decode().splitlines()
        self.recording = Recording(run.report)
        fills = zip(json.loads(addresses).items(), self.recording.of_kind("kernel"), strict=True)
        self.regions = {
            name: next(region for region in op["regions"] if int(region["at"], 16) == address)
            for (name, address), op in fills
        }


@pytest.fixture(scope="module")
def fills(module_gpu):
    return functools.cache(functools.partial(Fills, module_gpu))


@pytest.mark.parametrize(
    ("env", "memory"), [({}, "device"), (EXPANDABLE, "mapped")], ids=["default", "expandable"]
)
def test_regions_are_tensors(fills, env, memory):
    run = fills(**env)
    assert run.recording.is_whole
    assert run.recording.of_type("adapter") == [{"t": "adapter", "name": "pytorch"}]
    assert run.recording.of_type("alloc")[0]["memory"] == memory
    assert {region["bounds"] for region in run.regions.values()} == {"tensor"}
    assert {
        name: (region["bytes"], region["dtype"], region.get("shape"), region.get("offset", 0))
        for name, region in run.regions.items()
    } == TENSORS
    assert run.recording.outputs("kernel")[0].hex() == run.matrix


def test_without_the_adapter_regions_run_on_into_the_allocation(fills):
    run = fills(PHASESHIM_ADAPTER="off")
    assert run.recording.is_whole
    assert not run.recording.of_type("adapter")
    assert {region["bounds"] for region in run.regions.values()} <= {"allocation", "window"}
    assert not any("shape" in region for region in run.regions.values())
    assert [values.hex() for values in run.recording.outputs("download")] == [run.matrix]


def test_report_names_the_version_of_pytorch(fills):
    loaded = fills().recording.of_type("libraries")[-1]["loaded"]
    (torch,) = (library for library in loaded if "libtorch_python" in library["path"])
    assert torch["version"] == fills().version
