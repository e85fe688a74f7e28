"""The scripts, run as a user runs them."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import phaseshim
from harness import BUILD, REPO
from harness.homes import assert_carries_its_libraries, find_planted_bug, installed

# One worker, since several of these run Ninja in the build folder.
pytestmark = [pytest.mark.checkout, pytest.mark.xdist_group("scripts")]

SCRIPTS = ["bundle", "demo", "gpu-check", "lint", "setup", "test"]
PYTORCH_TEST = "tests/test_cases.py::test_bug_is_found[accumulator]"
CUDA_EXAMPLE_TESTS = ["tests/test_examples.py", "-m", "not pytorch"]


def execute(*command, cwd=REPO, **variables):
    env = {**os.environ, **variables}
    return subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600, check=False
    )


def script(name, *arguments, **options):
    return execute(REPO / "scripts" / name, *arguments, **options)


def last_line(text):
    return text.splitlines()[-1]


def test_python_package_has_mesons_version():
    project = json.loads((BUILD / "meson-info/intro-projectinfo.json").read_text())
    assert phaseshim.__version__ == project["version"]


@pytest.mark.parametrize("name", SCRIPTS)
def test_help_gives_the_usage(name):
    result = script(name, "--help")
    assert result.returncode == 0
    assert result.stdout.startswith(f"Usage: scripts/{name} ")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("bundle", ["--fast"], "unknown option '--fast'"),
        ("demo", ["--fast"], "unknown option '--fast'"),
        ("lint", ["--fast"], "unknown option '--fast'"),
        ("lint", ["missing.c"], "missing.c does not exist"),
        ("setup", ["fast"], "unknown option 'fast'"),
        ("gpu-check", ["--log"], "--log needs a value"),
        ("gpu-check", ["--time-limit", "8m"], "--time-limit takes whole seconds, not '8m'"),
    ],
)
def test_bad_argument_gets_one_line(name, arguments, message):
    result = script(name, *arguments)
    assert result.returncode == 2
    assert re.fullmatch(f"{name}: {message}.*\n", result.stderr)


def test_demo_prints_both_verdicts(tmp_path):
    result = script("demo", "--standin", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert re.search(r"(?s)stand-in GPU.*planted bug.*diverged.*bug fixed.*match", result.stdout)
    assert not list(tmp_path.iterdir())


class TestMissingPytorch:
    def run_one_test(self, cache, ci):
        options = ["-q", "-p", "no:cacheprovider", PYTORCH_TEST]
        return execute(sys.executable, "-m", "pytest", *options, PHASESHIM_CACHE=cache, CI=ci)

    def test_is_a_skip_that_says_what_to_install(self, tmp_path):
        result = self.run_one_test(tmp_path, ci="")
        assert result.returncode == 0
        assert "1 skipped" in last_line(result.stdout)
        assert "install micromamba" in result.stdout

    def test_is_a_failure_in_ci(self, tmp_path):
        result = self.run_one_test(tmp_path, ci="true")
        assert result.returncode == 1
        assert "install micromamba" in result.stdout

    def test_interrupted_install_is_done_again_and_a_complete_one_is_kept(self, tmp_path):
        torch = tmp_path / "torch"
        (torch / "conda-meta").mkdir(parents=True)
        (torch / "conda-meta/history").touch()
        (torch / "half-written").touch()
        python = tmp_path / "python"
        python.write_text(f"#!/bin/sh\necho $2 >>'{tmp_path}/calls'\n")
        python.chmod(0o755)
        client = tmp_path / "micromamba"
        client.write_text(
            "#!/bin/sh\n"
            f"echo called >>'{tmp_path}/calls'\n"
            f"mkdir -p '{torch}/conda-meta' '{torch}/bin'\n"
            f"cp '{python}' '{torch}/bin'\n"
            f"echo '::pytorch-2.10.0-cuda129_mkl_py313_0' >'{torch}/conda-meta/history'\n"
        )
        client.chmod(0o755)
        path = f"{tmp_path}:{os.environ['PATH']}"
        for _ in range(2):
            assert script("setup", "pytorch", PHASESHIM_CACHE=tmp_path, PATH=path).returncode == 0
        assert (tmp_path / "calls").read_text() == "called\npip\n"
        assert not (torch / "half-written").exists()

        (torch / "requirements.txt").write_text("tinygrad==0.1.0\n")
        assert script("setup", "pytorch", PHASESHIM_CACHE=tmp_path, PATH=path).returncode == 0
        assert (tmp_path / "calls").read_text() == "called\npip\npip\n"


@pytest.mark.parametrize(
    ("result", "output", "expected"),
    [
        ("OK", "ok - a\nok - b\nok - c # SKIP no GPU\n", "2 passed, 0 failed, 1 skipped"),
        ("FAIL", "ok - a\nnot ok - b\nnot ok - c\n", "1 passed, 2 failed, 0 skipped"),
        ("TIMEOUT", "ok - a\n", "1 passed, 1 failed, 0 skipped"),
        ("OK", "ok - a\na.c:7:1: runtime error: shift\n", "1 passed, 1 failed, 0 skipped"),
        ("OK", "okay, but not TAP\n", "1 passed, 0 failed, 0 skipped"),
        ("SKIP", "", "0 passed, 0 failed, 1 skipped"),
    ],
)
def test_tally_counts_the_cases_of_a_meson_test(tmp_path, result, output, expected):
    log = tmp_path / "testlog.json"
    log.write_text(json.dumps({"name": "unit", "result": result, "stdout": output}) + "\n")
    tally = execute(sys.executable, "scripts/lib/tally.py", "0", log)
    assert last_line(tally.stdout) == expected
    assert (tally.returncode == 0) == (" 0 failed" in expected)


def test_tally_fails_a_run_that_never_reached_its_tests(tmp_path):
    tally = execute(sys.executable, "scripts/lib/tally.py", "2", tmp_path / "missing.xml")
    assert (tally.returncode, tally.stdout) == (1, "0 passed, 1 failed, 0 skipped\n")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """A bundle that was moved after it was made, to a path that LD_PRELOAD cannot hold."""
    folder = tmp_path_factory.mktemp("bundle")
    result = script("bundle", folder / "made")
    assert result.returncode == 0, result.stderr
    return (folder / "made").rename(folder / "moved with spaces")


class TestBundle:
    def gpu_check(self, bundle, cwd, *arguments):
        return execute(bundle / "scripts/gpu-check", "--standin", *arguments, cwd=cwd)

    def test_passes_its_tests_and_logs_them(self, bundle, tmp_path):
        result = self.gpu_check(bundle, tmp_path, *CUDA_EXAMPLE_TESTS)
        assert result.returncode == 0, result.stdout + result.stderr
        assert last_line(result.stdout) == "2 passed, 0 failed, 0 skipped"
        assert [path.name for path in tmp_path.iterdir()] == ["gpu-check.log"]
        assert (tmp_path / "gpu-check.log").read_text() == result.stdout
        assert "GPU: the stand-in" in result.stdout
        assert f"phasediff {phaseshim.__version__}" in result.stdout

    def test_collects_every_test_but_those_of_a_checkout(self, bundle, tmp_path):
        result = self.gpu_check(bundle, tmp_path, "--collect-only")
        assert result.returncode == 0, result.stdout
        assert "test_bug_is_found" in result.stdout
        assert "test_help_gives_the_usage" not in result.stdout

    @pytest.mark.parametrize("name", ["phasediff", "libphaseshim-deps.so", "examples/serve"])
    def test_carries_the_libraries_that_a_gpu_machine_lacks(self, bundle, name):
        listing = execute("ldd", bundle / "build" / name, LD_LIBRARY_PATH="").stdout
        paths = re.findall(r"lib(?:cjson|zstd|xxhash|elf|cudart)\.so\S* => (.*)", listing)
        assert paths
        assert all(path.startswith(str(bundle)) for path in paths), listing

    def test_does_the_main_job_with_files_that_fit_its_manifest(self, gpu, bundle, tmp_path):
        phasediff = bundle / "build/phasediff"
        find_planted_bug(gpu, phasediff, XDG_CACHE_HOME=tmp_path)
        doctor = (*installed(f"XDG_CACHE_HOME={tmp_path}", phasediff), "doctor", "--json")
        files = json.loads(gpu.run(*doctor, "--python=true", check=False).stdout)["checks"][0]
        assert files["state"] == "ok"
        assert re.search(r"the manifest matches the \d+ files", files["text"])

    def test_states_what_it_runs_on_and_has_its_licences(self, bundle):
        needs = r"runs on \w+ from glibc 2\.\d+ \(its tests from 2\.\d+\), and GPUs from sm_75 "
        assert re.search(needs, (bundle / "BUNDLE").read_text())
        assert_carries_its_libraries(bundle / "home")

    def test_stops_at_the_time_limit(self, bundle, tmp_path):
        copy = shutil.copytree(bundle, tmp_path / "copy", symlinks=True)
        (copy / "tests/test_slow.py").write_text("def test_slow(gpu):\n    gpu.run('sleep', 60)\n")
        result = self.gpu_check(copy, tmp_path, "--time-limit", "5", "tests/test_slow.py")
        assert result.returncode == 1
        assert "stopped at the time limit of 5 s" in result.stdout
        assert last_line(result.stdout) == "0 passed, 1 failed, 0 skipped"

    def test_never_replaces_a_folder_of_other_files(self, tmp_path):
        (tmp_path / "thesis.tex").touch()
        result = script("bundle", tmp_path)
        assert result.returncode == 2
        assert "is not a bundle" in result.stderr
        assert (tmp_path / "thesis.tex").exists()
