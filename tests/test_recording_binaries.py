"""What the built libraries export and need, and that real GPUs can load the probe kernels."""

import re
import subprocess

import pytest

from harness import BUILD, CORE, PRELOAD, REPO
from harness.paths import toolkit

pytestmark = pytest.mark.checkout

both_images = pytest.mark.parametrize(
    "ptx", [BUILD / f"kernels/{n}.ptx" for n in ("probe", "checker")], ids=["probe", "checker"]
)
API = BUILD / "libphaseshim-api.so.0"
TORCH_HOOKS = ["reportMemoryUsageToProfiler", "13empty_generic", "21empty_strided_generic"]


def output_of(*command):
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


def exports(library):
    listing = output_of("nm", "--dynamic", "--defined-only", library)
    return {line.split()[-1] for line in listing.splitlines()}


def test_preload_exports_the_hook_table_and_nothing_else():
    expand = ("cc", "-E", "-P", "-xc", "-I", REPO, "-DEXPORT(name,...)=name")
    table = output_of(*expand, REPO / "shim/hooks.def")
    hooks = set(table.split())
    assert {"cuLaunchKernel_ptsz", "cuGraphAddKernelNode", "cuGraphAddKernelNode_v2"} <= hooks

    torch = {name for name in exports(PRELOAD) if name.startswith("_ZN")}
    # With one @, a version is not the default, and only code that asks for it finds the symbol.
    cupti = {name for name in exports(PRELOAD) if re.fullmatch(r"cupti\w+@libcupti.so.1[23]", name)}
    versions = {"PHASESHIM", "libcupti.so.12", "libcupti.so.13"}
    assert exports(PRELOAD) - torch - cupti - versions == hooks | {
        "phaseshim_link",
        "phaseshim_marks",
        "getenv",
        "InitializeInjectionNvtx2",
        "dlsym",
        "_exit",
        *("execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve"),
        "cuGetProcAddress",
        "cuGetProcAddress_v2",
    }
    assert len(torch) == len(TORCH_HOOKS)
    assert all(any(hook in name for name in torch) for hook in TORCH_HOOKS)


def test_core_exports_its_entry_alone():
    assert exports(CORE) == {"phaseshim_core_start"}


def test_the_api_exports_its_header_and_nothing_else():
    declared = re.findall(r"\b(phaseshim_\w+)\(", (REPO / "include/phaseshim.h").read_text())
    assert exports(API) == set(declared)


@pytest.mark.parametrize("library", [PRELOAD, API], ids=["preload", "api"])
def test_a_library_that_programs_load_needs_libc_alone(library):
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", library)))
    needed = {name for name in needed if not re.match("ld-linux|lib(a|ub)san", name)}
    # Before 2.34, glibc came in these pieces.
    assert needed - {"libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


@both_images
def test_the_ptx_is_old_enough_for_a_12_4_driver(ptx):
    text = ptx.read_text()
    major, minor = re.search(r"^\.version (\d+)\.(\d+)$", text, re.MULTILINE).groups()
    assert (int(major), int(minor)) <= (8, 4)
    assert "\n.target sm_75\n" in text


@pytest.mark.parametrize("sm", [75, 80, 90, 100, 120])
@both_images
def test_ptxas_accepts_the_kernels_without_spills(ptx, sm, tmp_path):
    log = output_of(
        toolkit() / "bin/ptxas", "-v", "-Werror", f"-arch=sm_{sm}", ptx, "-o", tmp_path / "cubin"
    )
    uses = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill", log)
    assert uses == [("0", "0", "0")] * ptx.read_text().count(".entry ")
    # Three blocks of 256 threads to a multiprocessor.
    assert max(map(int, re.findall(r"Used (\d+) registers", log))) <= 80


def test_the_probes_load_16_bytes_at_a_time_and_reduce_within_warps():
    text = (BUILD / "kernels/probe.ptx").read_text()
    probes = [entry for entry in text.split(".entry ") if entry.startswith("phaseshim_probe")]
    assert len(probes) == 2
    for probe in probes:
        # One copies values, and two feed digests.
        assert probe.count("ld.global.v4.u32") == 3
        assert "shfl.sync.bfly" in probe
