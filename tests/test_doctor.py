"""`phasediff doctor` and `phasediff where`, on a sound machine and on broken ones."""

import json
import sys
from pathlib import Path

import pytest

from harness import PHASEDIFF, PRELOAD
from harness.homes import Home

CHECKS = ["files", "driver", "gpu", "cupti", "pytorch", "trial"]


def stand_for_python(folder, pytorch=None):
    """A `python` that has only the given source as its PyTorch, or none."""
    folder.mkdir()
    if pytorch:
        (folder / "torch.py").write_text(pytorch)
    (folder / "python").write_text(
        f"#!/bin/sh\nPYTHONPATH='{folder}' exec '{sys.executable}' -S \"$@\"\n"
    )
    (folder / "python").chmod(0o755)
    return folder / "python"


@pytest.fixture
def home(tmp_path):
    return Home.copy_of_build(tmp_path / "home")


@pytest.fixture
def doctor(gpu, tmp_path):
    """Runs it where the `python` on the PATH has no PyTorch, which is slow to import."""
    path = stand_for_python(tmp_path / "bin").parent

    def run(*options, phasediff=PHASEDIFF, **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        return gpu.run("env", f"PATH={path}", *settings, phasediff, "doctor", *options, check=False)

    return run


def results(run):
    """The last result of each check."""
    answer = json.loads(run.stdout)
    assert run.status == (0 if answer["ready"] else 1)
    assert answer["ready"] == all(each["state"] != "problem" for each in answer["checks"])
    assert all(each.get("fix") for each in answer["checks"] if each["state"] == "problem")
    by_check = {each["check"]: each for each in answer["checks"]}
    assert list(by_check) == CHECKS
    return by_check


def test_a_sound_machine_is_ready_whatever_the_users_settings(doctor, tmp_path):
    (tmp_path / "scratch").mkdir()
    run = doctor(PHASESHIM_LEVEL="off", PHASESHIM_STEPS="9-", TMPDIR=tmp_path / "scratch")
    text = " ".join(run.stdout.decode().split())
    assert (run.status, run.stderr) == (0, "")
    assert text.startswith("ready: phaseshim works on this machine")
    assert "gpu ok: 0: " in text
    assert "pytorch skipped: python has no PyTorch" in text
    assert "a planted bug is found in trial_scale in replay 2, and its fix matches" in text
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.pytorch
def test_the_adapter_fits_pytorch(gpu):
    found = results(gpu.run(PHASEDIFF, "doctor", "--json", "--python", gpu.machine.python))
    assert found["pytorch"]["state"] == "ok"
    assert found["pytorch"]["text"].startswith("the adapter fits 2.")
    assert found["cupti"]["state"] == "ok"


def imitation_of_pytorch(has_cuda):
    return f"""
import types
__version__ = "9.9"
float16 = int32 = None
cuda = types.SimpleNamespace(is_available=lambda: {has_cuda}, synchronize=id)
empty = empty_strided = lambda *_, **__: types.SimpleNamespace(fill_=id)
"""


@pytest.mark.parametrize(
    ("pytorch", "state", "said"),
    [
        (imitation_of_pytorch(True), "warning", "the adapter does not fit 9.9 in "),
        (imitation_of_pytorch(False), "warning", "cannot use the GPU"),
        ("raise ImportError('no libtorch')", "problem", "ImportError: no libtorch"),
        (None, "problem", "has no PyTorch"),
    ],
    ids=["unknown", "cpu", "broken", "absent"],
)
def test_says_what_is_wrong_with_the_named_pytorch(doctor, tmp_path, pytorch, state, said):
    python = stand_for_python(tmp_path / "named", pytorch)
    found = results(doctor("--json", "--python", python))["pytorch"]
    assert found["state"] == state
    assert said in found["text"]
    assert found["fix"]


@pytest.mark.standin
@pytest.mark.parametrize(
    ("setting", "check", "state", "said"),
    [
        ("STANDIN_DRIVER_VERSION=12020", "driver", "problem", "CUDA 12.2 Update it to 550"),
        ("STANDIN_DRIVER_VERSION=12040", "trial", "ok", "a planted bug is found"),
        ("STANDIN_FAIL=cuInit:0:803", "driver", "problem", "Reboot after a driver update"),
        ("STANDIN_FAIL=cuInit:0:34", "driver", "problem", "the toolkit's stub"),
        ("STANDIN_FAIL=cuDeviceGetCount", "driver", "problem", "cuDeviceGetCount gave"),
        ("CUDA_VISIBLE_DEVICES=7", "gpu", "problem", "CUDA_VISIBLE_DEVICES='7'"),
        ("STANDIN_DEVICES=2", "gpu", "ok", "1: "),
        ("STANDIN_CUPTI=taken", "cupti", "warning", "another tool holds it"),
        ("STANDIN_FAIL=cuModuleLoadData:0:221", "trial", "problem", "cannot compile PTX"),
        ("STANDIN_FAIL=cuMemAlloc:0:2", "trial", "problem", "Free the GPU"),
        ("STANDIN_FAIL=cuMemHostRegister", "trial", "problem", "cannot map the ring"),
    ],
)
def test_says_what_to_fix_on_the_machine(doctor, setting, check, state, said):
    found = results(doctor("--json", **dict([setting.split("=")])))[check]
    assert found["state"] == state
    assert said in f"{found['text']} {found.get('fix')}"


@pytest.mark.standin
def test_without_a_driver_the_files_are_still_checked(gpu, doctor, tmp_path):
    # The loader stops at this file, so the machine's own driver is not reached.
    (tmp_path / "libcuda.so.1").write_text("not a library")
    found = results(
        doctor("--json", LD_LIBRARY_PATH=tmp_path, LD_PRELOAD=gpu.machine.asan_runtime or "")
    )
    assert "there is no NVIDIA driver" in found["driver"]["text"]
    assert [found[check]["state"] for check in CHECKS] == ["ok", "problem", *4 * ["skipped"]]


def test_names_a_changed_image_and_does_not_pass_the_trial(doctor, home):
    home.append("kernels/probe.ptx")
    found = results(doctor("--json", phasediff=home.folder / "phasediff"))
    assert "kernels/probe.ptx has changed" in found["files"]["text"]
    assert "it fell back to the trace level" in found["trial"]["text"]


@pytest.mark.parametrize("name", ["manifest.json", "libphaseshim-core.so", "phaseshim-trial"])
def test_names_a_missing_part(doctor, home, name):
    (home.folder / name).unlink()
    found = results(doctor("--json", phasediff=home.folder / "phasediff"))
    assert found["files"]["state"] == "problem"
    assert name in found["files"]["text"]


def test_says_what_a_gpu_needs_and_what_there_is(doctor, home):
    with home.manifest() as manifest:
        manifest["images"][0]["architecture"] = "sm_990"
        manifest["host"]["oldest_glibc"] = "9.0"
    found = results(doctor("--json", phasediff=home.folder / "phasediff"))
    assert "this build needs glibc 9.0" in found["files"]["text"]
    assert "cannot be probed: no probe image fits sm_" in found["gpu"]["text"]
    assert "from sm_990" in found["gpu"]["text"]


def test_stops_a_program_that_hangs(doctor, home):
    (home.folder / "phaseshim-trial").write_text("#!/bin/sh\nexec /bin/sleep 600\n")
    found = results(doctor("--json", "--time-limit=0.2", phasediff=home.folder / "phasediff"))
    assert "stopped at its time limit of 0.2 s" in found["driver"]["text"]


def test_notices_a_trial_that_finds_nothing(doctor, home):
    trial = home.folder / "phaseshim-trial"
    real = trial.rename(home.folder / "real")
    trial.write_text(
        f'#!/bin/sh\nmode=$1; shift; [ $mode = frozen ] && mode=fixed\nexec {real} $mode "$@"\n'
    )
    trial.chmod(0o755)
    found = results(doctor("--json", phasediff=home.folder / "phasediff"))
    assert found["trial"]["text"] == "the planted bug was missed: the verdict is match"


@pytest.mark.parametrize("words", ["doctor now", "doctor --fast", "doctor --python", "where else"])
def test_a_bad_argument_gets_one_line(gpu, words):
    run = gpu.run(PHASEDIFF, *words.split(), check=False)
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, b"", 1)
    assert words.split()[1] in run.stderr


def test_where_names_the_shim(gpu):
    assert Path(gpu.run(PHASEDIFF, "where").stdout.decode().strip()).samefile(PRELOAD)


def test_where_links_to_a_shim_whose_path_ld_preload_cannot_hold(gpu, tmp_path):
    home = Home.copy_of_build(tmp_path / "a b:c")
    where = (home.folder / "phasediff", "where")
    link = Path(gpu.run(*where, env={"XDG_CACHE_HOME": tmp_path}).stdout.decode().strip())
    assert link.is_relative_to(tmp_path / "phaseshim/links")
    assert link.samefile(home.folder / "libphaseshim.so")

    refused = gpu.run(*where, env={"XDG_CACHE_HOME": home.folder}, check=False)
    assert refused.status == 2
    assert "set XDG_CACHE_HOME" in refused.stderr
