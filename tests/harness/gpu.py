"""Runs programs on the GPU under test, plainly or under the shim."""

import contextlib
import itertools
import json
import os
import re
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .forking import SERVER, run_forked
from .machine import Machine
from .paths import BUILD, CACHE, ON_STANDIN, PRELOAD, REPO

# Generous, because the stand-in compiles each kernel the first time it meets it.
TIMEOUT = 300.0

# Scripts of these folders are many and small, so they share one import of PyTorch.
FORKED_FOLDERS = ("cases", "corpus", "harmless", "score")
READ_AT_FIRST_CUDA_CALL = re.compile(r"(STANDIN|PHASESHIM)_(?!ARM|CUPTI|BUILD).*")

# What a sanitizer prints, whatever status the test expects of the program.
SANITIZER_REPORTS = ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", ": runtime error: ")


@dataclass(frozen=True)
class Run:
    """A program that has ended."""

    pid: int
    status: int  # Negative for a signal.
    stdout: bytes
    stderr: str
    report: Path | None  # PHASESHIM_OUTPUT as it was given; None for a plain run.
    counters_path: Path

    @property
    def counters(self) -> dict:
        """The stand-in's counters. A test that reads them needs the `standin` marker."""
        return json.loads(self.counters_path.read_text())


class Process:
    """A program that is running, in a process group of its own. `popen.stdin` is a pipe."""

    def __init__(self, command: list[str], env: dict, cwd: Path, report: Path | None, stem: Path):
        self.report = report
        self._counters_path = stem.with_suffix(".counters")
        self._stderr_path = stem.with_suffix(".stderr")
        self._stdout = b""
        with self._stderr_path.open("wb") as stderr:
            self.popen = subprocess.Popen(
                command,
                env={"STANDIN_COUNTERS": str(self._counters_path), **env},
                cwd=cwd,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )

    def read_line(self, timeout: float = TIMEOUT) -> bytes:
        """Waits for the next line of stdout. The line is still part of the final `Run.stdout`."""
        start, deadline = len(self._stdout), time.monotonic() + timeout
        while not self._stdout.endswith(b"\n", start):
            remaining = max(deadline - time.monotonic(), 0)
            ready, _, _ = select.select([self.popen.stdout], [], [], remaining)
            byte = self.popen.stdout.read(1) if ready else b""
            assert byte, self._describe("printed no further line")
            self._stdout += byte
        return self._stdout[start:]

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> Run:
        """Closes stdin and waits for the end. With `check`, any status but 0 fails the test."""
        try:
            rest, _ = self.popen.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            self.close()
            raise AssertionError(self._describe(f"still ran after {timeout:g} s")) from None
        status, stderr = self.popen.returncode, self._stderr()
        assert_no_sanitizer_report(stderr)
        assert status == 0 or not check, self._describe(f"ended with status {status}")
        stdout = self._stdout + rest
        return Run(self.popen.pid, status, stdout, stderr, self.report, self._counters_path)

    def kill(self, number: int = signal.SIGKILL) -> Run:
        """Sends the program a signal and waits for its end."""
        self.popen.send_signal(number)
        return self.wait(check=False)

    def close(self) -> None:
        """Ends the program and its children, if it still runs."""
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
        with self.popen:
            pass

    def _stderr(self) -> str:
        return self._stderr_path.read_text(errors="replace")

    def _describe(self, what: str) -> str:
        return f"{shlex.join(self.popen.args)} {what}; its stderr:\n{self._stderr()}"


class Gpu:
    """Runs commands in `folder`. One whose first word ends in .py gets PyTorch's Python."""

    def __init__(self, machine: Machine, folder: Path):
        self.machine = machine
        self.folder = folder
        self._processes: list[Process] = []
        self._numbers = itertools.count()
        # Apart from the folder, so that a test can tell which files a program wrote.
        self._logs = folder.with_name(folder.name + ".logs")
        self._logs.mkdir()

    def run(self, *command, timeout: float = TIMEOUT, check: bool = True, **options) -> Run:
        """Runs a command to its end without the shim. The options are those of `start`."""
        if _can_be_forked(Path(str(command[0])), options.get("env") or {}):
            return self._run_forked(command, timeout, check, **options)
        return self.start(*command, **options).wait(timeout, check)

    def record(self, *command, **options) -> Run:
        """As `run`, under the shim."""
        return self.run(*command, record=True, **options)

    def start(
        self,
        *command: object,
        record: bool = False,
        env: Mapping[str, object] | None = None,
        cwd: Path | None = None,
    ) -> Process:
        """Starts a command, which is ended with the fixture if it still runs then.

        `env` adds variables, or removes those given as None. A recorded run gets a new
        PHASESHIM_OUTPUT in `folder`, unless `env` has one. An LD_PRELOAD comes after the shim.
        """
        cwd = cwd or self.folder
        variables, report, stem = self._prepare(record, env, cwd)
        self._processes.append(Process(self._arguments(command), variables, cwd, report, stem))
        return self._processes[-1]

    def close(self) -> None:
        for process in self._processes:
            process.close()

    def _prepare(self, record: bool, env: Mapping[str, object] | None, cwd: Path):
        """A new run's variables, its report, and the stem of its logs."""
        number = next(self._numbers)
        output = {"PHASESHIM_OUTPUT": self.folder / f"report-{number}.json"} if record else {}
        variables = self._environment({**output, **(env or {})}, record)
        given = variables.get("PHASESHIM_OUTPUT") if record else None
        return variables, cwd / given if given else None, self._logs / str(number)

    def _run_forked(self, command, timeout, check, record=False, env=None, cwd=None) -> Run:
        cwd = cwd or self.folder
        variables, report, stem = self._prepare(record, env, cwd)
        stdout, stderr, counters = map(stem.with_suffix, (".stdout", ".stderr", ".counters"))
        own = {"STANDIN_COUNTERS": str(counters)}
        own |= {
            name: variables[name] for name in filter(READ_AT_FIRST_CUDA_CALL.fullmatch, variables)
        }
        job = {"arguments": [*map(str, command)], "variables": own, "cwd": str(cwd)}
        job |= {"stdout": str(stdout), "stderr": str(stderr)}
        shared = self._environment({"PYTEST_CURRENT_TEST": None}, record)
        pid, status = run_forked(self._arguments((SERVER,)), shared, job, timeout)
        run = Run(
            pid, status, stdout.read_bytes(), stderr.read_text(errors="replace"), report, counters
        )
        assert status == 0 or not check, f"{command} ended with status {status}:\n{run.stderr}"
        return run

    def _arguments(self, command: tuple) -> list[str]:
        words = [str(word) for word in command]
        if words[0].endswith(".py"):
            words.insert(0, self.machine.python)
        return words if self.machine.real_gpu else [str(ON_STANDIN), *words]

    def _environment(self, extra: Mapping[str, object], record: bool) -> dict[str, str]:
        # The developer's own settings must not change what a test sees.
        ours = ("PHASESHIM_", "STANDIN_", "LD_PRELOAD")
        env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        env |= {"PHASESHIM_BUILD": BUILD, "PHASESHIM_CACHE": CACHE}
        env["PYTHONPATH"] = _search_path(REPO / "python", env.get("PYTHONPATH"))
        if self.machine.asan_runtime:
            # The runtime is preloaded into shells and compilers too, and they leak.
            env["ASAN_OPTIONS"] = _search_path(env.get("ASAN_OPTIONS"), "detect_leaks=0")
        env |= extra
        shim = PRELOAD if record else None
        preloads = _search_path(self.machine.asan_runtime, shim, env.get("LD_PRELOAD"))
        env["LD_PRELOAD"] = preloads or None
        return {name: str(value) for name, value in env.items() if value is not None}


def _can_be_forked(script: Path, env: Mapping[str, object]) -> bool:
    return (
        script.suffix == ".py"
        and script.parent.name in FORKED_FOLDERS
        and all(map(READ_AT_FIRST_CUDA_CALL.fullmatch, env))
    )


def _search_path(*entries: object) -> str:
    return ":".join(str(entry) for entry in entries if entry)


def assert_no_sanitizer_report(stderr: str) -> None:
    assert not any(text in stderr for text in SANITIZER_REPORTS), stderr


def assert_no_added_synchronisation(plain: Run, recorded: Run) -> None:
    """Checks that two runs of a program waited for the device equally often, by the counters."""
    assert recorded.counters["synchronisations"] == plain.counters["synchronisations"]
