"""Routing, against NVIDIA's own drivers and libraries. They answer look-ups without a GPU."""

import contextlib
import dataclasses
import fnmatch
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import MACHINE
from harness import BUILD, CACHE, PRELOAD, REPO, Gpu, Recording, program

pytestmark = [pytest.mark.checkout, pytest.mark.xdist_group("real_drivers")]

VERSIONS = ("12.9.1", "13.2.0")
OLDEST_SUPPORTED = 12040

QUERY = re.compile(r"Get(?!Mapped|HandleForAddress|EventHandle)|Query$|Is[A-Z]|Can[A-Z]|Occupancy")
OTHER_QUERIES = {"cuDeviceComputeCapability", "cuDeviceTotalMem", "cuDeviceTotalMem_v2"}
MUST_BE_NAMED = re.compile(
    r"Launch|Memcpy|Memset|Write|Alloc|Free|Map(?!Encode)|Unmap|Unload|Graph[A-Z]|^cuMem[A-Z]|Ipc"
)


def driver_folder(version):
    prefix = CACHE / "drivers" / version
    # Conda clients write the history last, so an interrupted install has none.
    history = prefix / "conda-meta/history"
    if not history.exists() or f"cuda-compat-{version}" not in history.read_text():
        advice = f"no driver for CUDA {version}: install micromamba, then run scripts/test"
        if os.environ.get("CI") == "true":
            pytest.fail(advice, pytrace=False)
        pytest.skip(advice)
    return prefix / "cuda-compat"


@functools.cache
def entries(library):
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return frozenset(re.findall(r" (cu[A-Z]\w*)$", listing, re.MULTILINE))


def driver_entries(version):
    return entries(driver_folder(version) / "libcuda.so.1")


def without_twins(names):
    return {re.sub(r"_pt(sz|ds)$", "", name) for name in names}


def hooked(export):
    """What a look-up must give under the shim, where it gives `export` without."""
    library, _, symbol = export.partition(":")
    is_hooked = library == "libcuda" and symbol in entries(PRELOAD)
    return f"libphaseshim:{symbol}" if is_hooked else export


@pytest.fixture(scope="module", params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def both_ways(pytestconfig, tmp_path_factory, version):
    """Runs a program on the driver, with no GPU in sight: without the shim, and with it."""
    machine = dataclasses.replace(pytestconfig.stash[MACHINE], real_gpu=True)
    env = {"LD_LIBRARY_PATH": driver_folder(version), "CUDA_VISIBLE_DEVICES": ""}

    def run(name, *arguments):
        command = (program(f"routes_and_memory/{name}"), *arguments)
        return gpu.run(*command, env=env), gpu.record(*command, env=env)

    with contextlib.closing(Gpu(machine, tmp_path_factory.mktemp("driver"))) as gpu:
        yield run


@pytest.fixture(scope="module")
def lookups(both_ways, version):
    """The lines of every_route as lists of words, without the shim and with it."""
    names = driver_entries(version) | {"cuNoSuchEntry"}
    names |= {re.sub(r"_v\d$", "", name) for name in without_twins(names)}
    runs = both_ways("every_route", *sorted(names))
    assert not runs[1].report.exists()
    return [[line.split() for line in run.stdout.decode().splitlines()] for run in runs]


@pytest.mark.parametrize("route", ["linked", "dlsym", "resolver", "resolver-v2"])
def test_a_look_up_gives_that_exports_hook_or_else_the_drivers_answer(lookups, version, route):
    plain, shimmed = ([line for line in lines if line[0] == route] for lines in lookups)
    if route == "linked":
        # The loader finds a hook even where this driver lacks its entry.
        plain, shimmed = (
            [line for line in lines if line[1] in driver_entries(version)]
            for lines in (plain, shimmed)
        )
    assert shimmed == [[*line[:-1], hooked(line[-1])] for line in plain]
    assert "unexported" not in {line[-1] for line in plain}
    assert {"libphaseshim:cuLaunchKernel_ptsz", "libcuda:cuInit"} <= {line[-1] for line in shimmed}


def test_every_hook_is_of_a_real_export():
    assert entries(PRELOAD) <= driver_entries(VERSIONS[-1])


def test_every_call_of_the_shims_own_exists_in_the_oldest_supported_driver(lookups):
    lists = "".join(path.read_text() for path in (REPO / "shim").glob("**/*.h"))
    own_calls = set(re.findall(r" X\((cu\w+)\)", lists))
    old_enough = {
        export.removeprefix("libcuda:")
        for route, _, since, *_, export in lookups[0]
        if route == "resolver-v2" and int(since) <= OLDEST_SUPPORTED
    }
    assert "cuGraphClone" in own_calls
    assert own_calls <= old_enough


def test_every_hook_returns_what_the_driver_does_without_a_gpu(both_ways, version):
    names = entries(PRELOAD) & driver_entries(version)
    # The driver itself crashes on a null pointer in these.
    names = [name for name in names if not name.startswith(("cuGetProcAddress", "cuMemcpy3DPeer"))]
    plain, shimmed = both_ways("empty_calls", *sorted(names))
    assert shimmed.stdout == plain.stdout
    assert b"cuInit 100\n" in plain.stdout
    recording = Recording(shimmed.report)
    # Without a GPU, a CUPTI on this machine refuses.
    stderr = re.sub(r"phaseshim: going on without CUPTI.*\n", "", shimmed.stderr, count=1)
    assert (recording.state, recording.operations, stderr) == ("done", [], plain.stderr)


def toolkit_library(name):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    toolkit = next(option["value"] for option in options if option["name"] == "toolkit")
    return next(Path(toolkit or Path(shutil.which("nvcc")).parents[1]).glob(f"lib*/{name}"), None)


def assert_holds_hooks(runs):
    plain, shimmed = (run.stdout.decode().split() for run in runs)
    assert shimmed == [hooked(export) for export in plain]
    assert "libphaseshim:cuLaunchKernel" in shimmed


@pytest.mark.parametrize("version", ["13.2.0"], indirect=True)
@pytest.mark.parametrize(
    ("library", "function"),
    [
        ("static", None),
        ("libcudart.so.13", "cudaGetDeviceCount"),
        ("libcublas.so.13", "cublasCreate_v2"),
        ("libcublasLt.so.13", "cublasLtCreate"),
    ],
)
def test_nvidias_libraries_hold_a_hook_for_each_hooked_entry(both_ways, library, function):
    if function and not toolkit_library(library):
        pytest.skip(f"the toolkit has no {library}")
    command = ("held_entries", toolkit_library(library), function)
    assert_holds_hooks(both_ways(*(command if function else ["held_entries_static"])))


@pytest.mark.pytorch
def test_the_runtime_of_cuda_12_does_too(both_ways):
    runtime = CACHE / "torch/lib/libcudart.so.12"
    if not runtime.exists():
        pytest.skip("this PyTorch is not the one that scripts/setup installs")
    assert_holds_hooks(both_ways("held_entries", runtime, "cudaGetDeviceCount"))


def listed_entries():
    lines = (REPO / "tests/unhooked_entries.txt").read_text().splitlines()
    return [name for line in lines if line.startswith(" ") for name in line.split()]


def covers(listed, name):
    return listed == name or (fnmatch.fnmatchcase(name, listed) and not MUST_BE_NAMED.search(name))


def unaccounted(names):
    listed = listed_entries()
    return {
        name
        for name in without_twins(set(names) - entries(PRELOAD))
        if not QUERY.search(name)
        and name not in OTHER_QUERIES
        and not any(covers(entry, name) for entry in listed)
    }


def test_every_entry_that_does_something_is_hooked_or_listed(version):
    assert unaccounted(driver_entries(version)) == set()


@pytest.mark.parametrize(
    "name",
    [
        "cuLaunchKernel_v2",
        "cuLaunchKernelEx_ptds",
        "cuMemcpyScatterAsync",
        "cuMemFree_v3",
        "cuMemScrubAsync",
        "cuGraphExecPatchNode",
        "cuLinkUnloadAll",
        "cuCtxSetMemsetDefault",
        "cuEncryptRange",
    ],
)
def test_a_new_drivers_new_entry_would_be_caught(name):
    assert unaccounted([name])


def test_the_list_holds_only_entries_that_exist_and_are_not_hooked():
    names = without_twins(set().union(*map(driver_entries, VERSIONS)))
    for listed in listed_entries():
        covered = {name for name in names if covers(listed, name)}
        assert covered, f"no driver has {listed}"
        assert not covered & entries(PRELOAD), f"{listed} is hooked"
