"""Which process writes which report, and what a report says after a fork or a kill."""

import contextlib
import json
import re
import signal
import socket
import time

import pytest

from harness import Recording, printed, program, record_unharmed
from harness.gpu import TIMEOUT

PIPELINE = program("pipeline")


def reports(gpu):
    return sorted(path.name for path in gpu.folder.glob("*.json"))


def start_waiting(gpu, *words, **options):
    process = gpu.start(PIPELINE, *words, record=True, **options)
    while process.read_line() != b"waiting\n":
        pass
    return process


def wait_for_report(path, condition):
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        # It can be caught in the middle of a write.
        with contextlib.suppress(json.JSONDecodeError):
            if condition(json.loads(path.read_text())):
                return
        time.sleep(0.01)
    pytest.fail(f"{path} never got there")


def test_default_name_has_the_pid(gpu):
    run = gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": None})
    name = f"phaseshim-{run.pid}.json"
    assert sorted(path.name for path in gpu.folder.iterdir()) == [name, name + ".values"]


def test_pid_and_rank_go_into_the_name(gpu):
    run = gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": "%r-%p-100%%.json", "RANK": 3})
    assert reports(gpu) == [f"3-{run.pid}-100%.json"]
    assert Recording(gpu.folder / reports(gpu)[0]).run["rank"] == 3


def test_report_says_where_it_came_from(gpu):
    run = gpu.record(PIPELINE, "steps=1", 'quote"\n\udcff', env={"PHASESHIM_EVERY": 5})
    recording = Recording(run.report)
    assert recording.run["command"] == [str(PIPELINE), "steps=1", 'quote"\n\ufffd']
    assert (recording.run["pid"], recording.run["host"]) == (run.pid, socket.gethostname())
    assert recording.run["driver"] >= 12040
    assert recording.run["settings"]["every"] == 5
    (device,) = recording.of_type("device")
    assert device["name"] and device["sm"] >= 75
    assert re.fullmatch(r"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", device["uuid"])
    assert any("libcuda.so" in lib["path"] for lib in recording.of_type("libraries")[-1]["loaded"])


def test_a_rerun_replaces_the_report(gpu):
    first = gpu.record(PIPELINE, "steps=9")
    second = gpu.record(PIPELINE, "steps=1", env={"PHASESHIM_OUTPUT": first.report})
    assert (reports(gpu), second.stderr) == ([first.report.name], "")
    assert Recording(first.report).outputs("download") == printed(second)


def test_a_second_process_of_the_run_gets_a_report_of_its_own_and_says_so(gpu):
    script = '"$0" steps=1; "$0" steps=2; true'
    run = gpu.record("sh", "-c", script, PIPELINE, env={"PHASESHIM_OUTPUT": "run.json"})
    numbered, plain = reports(gpu)
    first, second = Recording(gpu.folder / plain), Recording(gpu.folder / numbered)
    assert (plain, numbered) == ("run.json", f"run.{second.run['pid']}.json")
    assert [len(each.of_kind("download")) for each in (first, second)] == [1, 2]
    assert first.run["family"] == second.run["family"]
    (line,) = run.stderr.splitlines()
    assert numbered in line


def test_processes_that_race_for_one_path_each_get_a_whole_report(gpu):
    gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": "run.json"})
    script = 'for n in 1 2 3 4 5 6 7 8; do "$0" steps=$n & done; wait'
    gpu.record("sh", "-c", script, PIPELINE, env={"PHASESHIM_OUTPUT": "run.json"})
    recordings = [Recording(gpu.folder / name) for name in reports(gpu)]
    assert sorted(len(each.outputs("download")) for each in recordings) == list(range(1, 9))


def test_missing_folders_are_made(gpu):
    run = gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": "a/rank %r/run.json", "RANK": 2})
    assert run.stderr == ""
    assert Recording(gpu.folder / "a/rank 2/run.json").is_whole


@pytest.mark.parametrize("output", ["new/run/", "there"])
def test_a_folder_gets_a_report_for_each_process(gpu, output):
    (gpu.folder / "there").mkdir()
    script = 'RANK=0 "$0"; RANK=1 "$0"; RANK=1 "$0"; true'
    run = gpu.record("sh", "-c", script, PIPELINE, env={"PHASESHIM_OUTPUT": output})
    runs = {path.name: Recording(path).run for path in run.report.glob("*.json")}
    last = max(each["pid"] for name, each in runs.items() if name.count(".") == 2)
    ranks = {name: each["rank"] for name, each in runs.items()}
    assert ranks == {"rank-0.json": 0, "rank-1.json": 1, f"rank-1.{last}.json": 1}
    assert run.stderr == ""


def test_a_rerun_into_a_folder_removes_that_runs_reports_and_nothing_else(gpu):
    env = {"PHASESHIM_OUTPUT": "run/"}
    gpu.record("sh", "-c", '"$0"; "$0"; RANK=1 "$0"; RANK=2 "$0"; true', PIPELINE, env=env)
    gpu.record(PIPELINE, env={**env, "RANK": 3})
    folder = gpu.folder / "run"
    (folder / "rank-2.json").rename(folder / "kept.json")
    (folder / "rank-2.json").write_text("precious")
    rerun = gpu.record(PIPELINE, env=env)
    assert {path.name for path in folder.iterdir()} == {
        "kept.json",
        *(f"rank-{rank}.json{suffix}" for rank in (0, 2, 3) for suffix in ("", ".values")),
    }
    assert Recording(folder / "rank-0.json").run["pid"] == rerun.pid


@pytest.mark.parametrize("how", ["spawn", "fork"])
def test_a_program_that_a_recording_one_starts_has_a_report_of_its_own(gpu, how):
    run = gpu.record(program("routes_and_memory/execs"), how)
    child, parent = (Recording(gpu.folder / name) for name in reports(gpu))
    assert parent.is_whole and child.is_whole
    assert [parent.outputs("kernel"), child.outputs("kernel")] == [[line] for line in printed(run)]


@pytest.mark.parametrize(
    "how", ["execve", "execl", "execle", "execlp", "execvp", "fexecve", "after-failing"]
)
def test_a_process_that_execs_leaves_a_whole_report_and_begins_another(gpu, how):
    run = gpu.record(program("routes_and_memory/execs"), how)
    after, before = (Recording(gpu.folder / name) for name in reports(gpu))
    assert (before.state, after.state) == ("idle", "done")
    assert before.run["pid"] == after.run["pid"]
    assert [before.outputs("download"), after.outputs("download")] == [
        [line] for line in printed(run)
    ]


def test_a_live_process_keeps_its_report(gpu):
    first = start_waiting(gpu, "idle", env={"PHASESHIM_OUTPUT": "run.json"})
    second = gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": "run.json"})
    assert Recording(first.wait().report).run["pid"] == first.popen.pid
    assert Recording(gpu.folder / f"run.{second.pid}.json").is_whole


def test_a_child_forked_after_cuda_leaves_the_report_alone(gpu):
    run, recording = record_unharmed(gpu, program("forks"), "after")
    assert reports(gpu) == [run.report.name]
    assert recording.is_whole
    assert recording.outputs("kernel") == printed(run)


def test_a_child_forked_before_cuda_has_a_report_of_its_own(gpu):
    run = gpu.record(program("forks"), "before")
    recordings = [Recording(gpu.folder / name) for name in reports(gpu)]
    assert [each.outputs("kernel") for each in recordings] == [[line] for line in printed(run)]
    assert len(recordings) == 2


def test_a_child_that_outlives_the_run_does_not_make_a_rerun_keep_the_old_report(gpu):
    first = gpu.start(program("forks"), "linger", record=True)
    assert first.popen.wait(TIMEOUT) == 0
    second = gpu.record(PIPELINE, env={"PHASESHIM_OUTPUT": first.report})
    first.wait()
    assert Recording(first.report).run["pid"] == second.pid


@pytest.mark.parametrize("mode", ["eager", "replay"])
def test_a_kill_while_idle_leaves_a_complete_report(gpu, mode):
    process = start_waiting(gpu, mode, "idle")
    wait_for_report(process.report, lambda report: report["state"] == "idle")
    assert process.kill().status == -signal.SIGKILL
    recording = Recording(process.report)
    assert recording.state == "idle"
    assert len(recording.outputs("download")) == 3


def test_a_kill_with_work_in_flight_leaves_a_busy_report(gpu):
    def has_three_downloads(report):
        return sum(record.get("kind") == "download" for record in report["records"]) == 3

    process = start_waiting(gpu, "stuck")
    wait_for_report(process.report, has_three_downloads)
    process.kill()
    recording = Recording(process.report)
    assert recording.state == "busy"
    assert len(recording.outputs("kernel")) == 6


def test_work_in_flight_at_exit_is_recorded_or_marked(gpu):
    recording = Recording(start_waiting(gpu, "stuck").wait().report)
    # A real driver may end the work when the process exits.
    assert all(("out" in op) != ("unfinished" in op) for op in recording.of_kind("kernel"))
    assert (recording.state, len(recording.of_kind("kernel"))) == ("done", 8)
