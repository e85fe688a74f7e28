"""The stand-in GPU is right on its own: it agrees with CPU PyTorch, and stops where it cannot."""

import json
import signal

import pytest

from harness import BUILD, REPO, program

pytestmark = pytest.mark.standin

STANDIN = BUILD / "tests/standin"
API_CHECK = STANDIN / "runtime/api-check-legacy"

# The distance from 1 to the next number of each type.
EPSILON = {"float64": 2**-52, "float32": 2**-23, "float16": 2**-10, "bfloat16": 2**-7}
# How many of those a result may be from the CPU's, relative to the result's largest value.
TOLERANCE = {"operations": 4, "decoder": 8}


@pytest.mark.pytorch
@pytest.mark.parametrize("dtype", EPSILON)
@pytest.mark.parametrize("work", TOLERANCE)
def test_agrees_with_cpu_pytorch(gpu, work, dtype):
    errors = json.loads(gpu.run(program("standin_accuracy.py"), work, dtype).stdout)
    limit = TOLERANCE[work] * EPSILON[dtype]
    assert errors
    assert {name: error for name, error in errors.items() if not error <= limit} == {}


@pytest.mark.pytorch
def test_gemm_changes_its_name_and_low_bits_with_the_shape(gpu):
    products = json.loads(gpu.run(program("standin_gemm.py")).stdout)
    assert all(product["error"] <= 4 * EPSILON["float32"] for product in products)

    rows_by_kernel, results = {}, set()
    for product in products:
        rows_by_kernel.setdefault(product["kernel"], []).append(product["rows"])
        results.add(tuple(product["result"]))
    assert list(rows_by_kernel.values()) == [[2, 3], [4, 7], [8, 16]] * 2
    assert len(results) == len(rows_by_kernel)


@pytest.mark.parametrize("default_stream", ["legacy", "per-thread"])
def test_nvcc_program_runs_on_runtime_13(gpu, default_stream):
    assert gpu.run(STANDIN / f"runtime/api-check-{default_stream}").stdout == b"ok\n"


def test_runtime_13_refuses_a_12_4_driver(gpu):
    run = gpu.run(API_CHECK, env={"STANDIN_DRIVER_VERSION": 12040}, check=False)
    assert run.status == 1
    assert "cudaErrorInsufficientDriver" in run.stderr


@pytest.mark.pytorch
def test_runtime_12_accepts_a_12_4_driver(gpu):
    code = "import torch; x = torch.ones(3, 3).cuda(); print((x @ x).cpu().sum().item())"
    run = gpu.run("python", "-c", code, env={"STANDIN_DRIVER_VERSION": 12040})
    assert run.stdout == b"27.0\n"


def test_unimplemented_runtime_call_stops_with_its_name(gpu):
    run = gpu.run(API_CHECK, "unimplemented", check=False)
    assert run.status == -signal.SIGABRT
    assert "cudaIpcGetMemHandle is not implemented" in run.stderr


@pytest.mark.pytorch
def test_unimplemented_cublas_call_stops_with_its_name(gpu):
    code = "import torch; x = torch.ones(3, 3, dtype=torch.complex64).cuda(); x @ x"
    run = gpu.run("python", "-c", code, check=False)
    assert run.status == -signal.SIGABRT
    assert "cublasCgemm_v2 is not implemented" in run.stderr


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_only_the_bug_changes_what_the_cuda_example_prints(gpu, dtype):
    def tokens(*options):
        return gpu.run(BUILD / "examples/serve", "--dtype", dtype, *options).stdout

    assert tokens("--eager") == tokens("--eager", "--bug") == tokens() != tokens("--bug")


def test_on_standin_passes_on_output_and_status(gpu):
    run = gpu.run("sh", "-c", "echo out; exit 7", check=False)
    assert (run.stdout, run.status) == (b"out\n", 7)


def test_on_standin_keeps_the_callers_paths_first(gpu):
    given = {"LD_PRELOAD": "libm.so.6", "PYTHONPATH": "/callers"}
    run = gpu.run("printenv", *given, env=given)
    preloads, python_path = (line.split(":") for line in run.stdout.decode().splitlines())
    assert next(name for name in preloads if "asan" not in name) == "libm.so.6"
    assert not any(name.endswith("libcuda.so.1") for name in preloads)
    assert python_path == ["/callers", str(REPO / "python")]


@pytest.mark.pytorch
def test_on_standin_survives_a_command_that_replaces_the_preloads(gpu):
    code = "import torch; print(torch.ones(1).cuda().item())"
    preloads = f"LD_PRELOAD={gpu.machine.asan_runtime or 'libm.so.6'}"
    assert gpu.run("env", preloads, "python", "-c", code).stdout == b"1.0\n"


def test_on_standin_runs_c_programs_without_pytorch(gpu, tmp_path):
    assert gpu.run(API_CHECK, env={"PHASESHIM_CACHE": tmp_path}).stdout == b"ok\n"


def test_on_standin_names_a_missing_build(gpu, tmp_path):
    run = gpu.run("true", env={"PHASESHIM_BUILD": tmp_path}, check=False)
    assert run.status == 2
    assert f"{tmp_path}/tests/standin/driver/libcuda.so.1 is missing" in run.stderr
