"""Each way to install, tried outside the checkout on the main job."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import phaseshim
from harness import BUILD, REPO
from harness.homes import assert_carries_its_libraries, find_planted_bug, installed

pytestmark = [pytest.mark.checkout, pytest.mark.volume, pytest.mark.xdist_group("install")]


def execute(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def complaints_about_files(gpu, phasediff):
    run = gpu.run(*installed(phasediff), "doctor", "--json", "--python=true", check=False)
    checks = {"files": [], "trial": []}
    for each in json.loads(run.stdout)["checks"]:
        checks.get(each["check"], []).append(each)
    assert [each["state"] for each in checks["trial"]] == ["ok"]
    return [each["text"] for each in checks["files"] if each["state"] != "ok"]


class TestMesonInstall:
    @pytest.fixture
    def prefix(self, tmp_path):
        """Stripped, which changes the files, and then moved."""
        root = tmp_path / "root"
        execute("meson", "install", "-C", BUILD, "--no-rebuild", "--strip", "--destdir", root)
        (binaries,) = root.rglob("bin")
        return binaries.parent.rename(tmp_path / "moved")

    @pytest.fixture
    def home(self, prefix):
        return (prefix / "bin/phasediff").resolve().parent

    def test_the_bare_name_records_and_phasediff_finds_the_bug(self, gpu, prefix, home):
        env = {"LD_LIBRARY_PATH": home.parent, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
        serve = shutil.copy(BUILD / "examples/serve", gpu.folder)
        for name, options in {"eager": ["--eager"], "replay": []}.items():
            variables = [f"PHASESHIM_OUTPUT={name}.json", "LD_PRELOAD=libphaseshim.so"]
            assert gpu.run(*installed(*variables), serve, "--bug", *options, env=env).stderr == ""
        run = gpu.run(*installed("phasediff"), "eager.json", "replay.json", env=env, check=False)
        assert (run.status, run.stdout.split()[0]) == (1, b"diverged:")
        find_planted_bug(gpu, prefix / "bin/phasediff")
        assert (prefix / "share/man/man1/phasediff.1").exists()

    def test_ldconfig_lists_the_bare_name(self, home, tmp_path):
        (tmp_path / "etc").mkdir()
        folder = f"/{home.parent.relative_to(tmp_path)}"
        execute("/sbin/ldconfig", "-r", tmp_path, "-X", "-i", "-f", "/none", folder)
        listing = execute("/sbin/ldconfig", "-p", "-C", tmp_path / "etc/ld.so.cache")
        assert re.search(rf"\slibphaseshim.so \(.*\) => {folder}/libphaseshim.so\n", listing)

    def test_says_when_the_loader_does_not_look_there(self, home):
        # On a terminal, and with its output kept from the user, as Meson may.
        on_terminal = (sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])")
        script = (sys.executable, "-B", REPO / "install/finish_install.py", home)
        said = execute(*on_terminal, "sh", "-c", '"$@" >/dev/null 2>&1', "-", *script, input="")
        assert f"The loader does not look in {home.parent}" in said

    def test_doctor_names_each_changed_missing_and_extra_file(self, gpu, prefix, home):
        assert complaints_about_files(gpu, prefix / "bin/phasediff") == []
        (home / "libphaseshim-api.so.0").write_text("other")
        (home / "kernels/checker.ptx").unlink()
        (home / "kernels/old\x1b.ptx").touch()
        (home / "libphaseshim-report.so.0").rename(prefix / "elsewhere")
        (home / "libphaseshim-report.so.0").symlink_to(prefix / "elsewhere")
        complaints = complaints_about_files(gpu, prefix / "bin/phasediff")
        assert [re.match(r"in .*?, ([^:,]*)", each)[1] for each in complaints] == [
            "kernels/checker.ptx is missing",
            "libphaseshim-api.so.0 has changed",
            "libphaseshim-report.so.0 is a symbolic link",
            "kernels/old\x1b.ptx is extra",
        ]
        text = gpu.run(prefix / "bin/phasediff", "doctor", "--python=true", check=False).stdout
        assert text.startswith(b"not ready: ")
        assert b"\x1b" not in text


def commit_working_tree(folder):
    """Gives the commit, in a new repository."""
    listing = execute(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPO
    )
    for name in listing.split("\0"):
        if (REPO / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, folder / name)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in "init", "add --all", "commit --no-gpg-sign --no-verify --message=test":
        execute(*git, *words.split())
    return execute(*git, "rev-parse", "HEAD").strip()


def pip_install(venv, *arguments):
    """Into a fresh environment, with no CUDA toolkit within reach."""
    folders = [each for each in os.environ["PATH"].split(":") if not Path(each, "nvcc").exists()]
    env = {name: value for name, value in os.environ.items() if not name.startswith("CUDA_")}
    env |= {"PATH": ":".join([*folders, os.defpath]), "PIP_NO_COMPILE": "0"}
    for name in "PYTHONPATH", "PIP_NO_CACHE_DIR":
        env.pop(name, None)
    execute(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    execute(*pip, "install", "--log", venv / "pip.log", *arguments, env=env, cwd=venv)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """One build serves every test: pip keeps the wheel that it makes from a commit."""
    folder = tmp_path_factory.mktemp("pip")
    commit = commit_working_tree(folder / "source")
    url = f"git+{(folder / 'source').as_uri()}@{commit}"
    # The optimiser would take most of the time, and every other test runs what it makes.
    quickly = "--config-settings=setup-args=-Doptimization=0"
    pip_install(folder / "venv", "--cache-dir", folder / "cache", quickly, url)
    shutil.rmtree(folder / "source")
    (wheel,) = (folder / "cache").rglob("phaseshim-*.whl")
    return folder / "venv", wheel, commit


class TestPipInstall:
    def test_a_git_url_leads_to_a_finding(self, gpu, from_git):
        venv, _, _ = from_git
        find_planted_bug(gpu, "phasediff", PATH=f"{venv}/bin:{os.environ['PATH']}")
        assert complaints_about_files(gpu, venv / "bin/phasediff") == []

    def test_a_wheel_leads_to_a_finding_and_to_its_tensors(self, gpu, from_git, tmp_path):
        venv = tmp_path / "another venv"
        pip_install(venv, "--no-index", from_git[1])
        find_planted_bug(gpu, venv / "bin/phasediff", XDG_CACHE_HOME=tmp_path)

        script = (
            "import phaseshim, sys; checker = phaseshim.PhaseChecker(initial_phase=3, stream=0);"
            "print(checker.phase, len(phaseshim.Report(sys.argv[1]).ops()) > 0);"
            "print(open('/proc/self/maps').read())"
        )
        report = gpu.record(BUILD / "examples/serve").report
        lines = gpu.run(*installed(venv / "bin/python"), "-c", script, report).stdout.splitlines()
        assert lines[0] == b"3 True"
        ours = [line for line in lines if b"/libphaseshim" in line]
        assert ours
        assert all(bytes(venv) in line for line in ours)
        assert (venv / "share/man/man1/phasediff.1").exists()

    def test_the_wheel_states_what_it_runs_on(self, from_git):
        _, wheel, commit = from_git
        with zipfile.ZipFile(wheel) as archive:
            manifest = json.loads(archive.read("phaseshim/home/manifest.json"))
        tag = re.fullmatch(r"phaseshim-(.*)-py3-none-manylinux_2_(\d+)_(\w+)\.whl", wheel.name)
        assert (tag[1], tag[3]) == (phaseshim.__version__, platform.machine())
        assert manifest["host"]["architecture"] == platform.machine()
        assert 17 <= int(manifest["host"]["oldest_glibc"].split(".")[1]) <= int(tag[2])
        assert (manifest["build"]["commit"], manifest["build"]["modified"]) == (commit, False)

    def test_the_build_takes_its_headers_from_pip(self, from_git):
        log = (from_git[0] / "pip.log").read_text()
        (headers,) = set(re.findall(r"-Dtoolkit=(\S+)", log))
        assert headers.endswith("/site-packages/nvidia/cu13")
        assert "nvcc" not in log

    def test_the_wheel_can_be_moved_and_carries_its_libraries(self, gpu, from_git, tmp_path):
        (home,) = from_git[0].glob("lib/*/site-packages/phaseshim/home")
        moved = shutil.copytree(home, tmp_path / "moved")
        assert_carries_its_libraries(moved)
        find_planted_bug(gpu, moved / "phasediff")

    def test_a_recorded_program_cannot_tell_that_python_started_it(self, from_git, tmp_path):
        (home,) = from_git[0].glob("lib/*/site-packages/phaseshim/home")
        show = "env | sort; grep SigIgn /proc/self/status"
        seen = [
            subprocess.run(
                [phasediff, "record", "-o", "run.json", "--", "/bin/sh", "-c", show],
                env={"PATH": os.defpath},
                cwd=tmp_path,
                capture_output=True,
                check=False,
            ).stdout
            for phasediff in (from_git[0] / "bin/phasediff", home / "phasediff")
        ]
        assert b"SigIgn" in seen[0]
        assert seen[0] == seen[1]
