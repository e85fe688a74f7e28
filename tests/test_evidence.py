"""However a program ends, its report opens, holds what had finished, and names what had not."""

import collections
import random
import shutil
import signal
import time

import pytest

from harness import Recording, compare, floats, phasediff, printed, program, screen
from harness.running import wait_until

ENDINGS = program("endings")
PIPELINE = program("pipeline")
STEP = ["memset", "scale", "add", "culprit", "increment", "download"]

both_modes = pytest.mark.parametrize("mode", ["eager", "replay"])


def names_seen(recording, step):
    return [op["name"] for op in recording.operations if op["step"] == step and "out" in op]


def assert_holds_two_steps(run):
    recording = Recording(run.report)
    assert recording.outputs("download")[:2] == printed_results(run)[:2]
    assert sorted(names_seen(recording, 2)) == sorted(STEP)
    return recording


def printed_results(run):
    return [bytes.fromhex(line) for line in run.stdout.decode().split() if line != "waiting"]


def end_after_200_ms(gpu, *words, sign='"state":"idle"'):
    """A busy machine can hold the shim's thread up for longer, though hardly three times."""
    for _ in range(3):
        run = gpu.record(ENDINGS, *words, check=False)
        if sign in run.report.read_text():
            break
    return run


@both_modes
@pytest.mark.parametrize(
    ("ending", "status"), [("kill", -signal.SIGKILL), ("segv", -signal.SIGSEGV), ("_exit", 3)]
)
def test_what_finished_200_ms_before_the_end_is_there(gpu, mode, ending, status):
    run = end_after_200_ms(gpu, mode, ending)
    assert run.status == status
    assert assert_holds_two_steps(run).state == "idle"


@both_modes
def test_work_that_never_began_is_not_blamed(gpu, mode):
    run = end_after_200_ms(gpu, mode, "kill", "stuck", sign='"unfinished"')
    assert assert_holds_two_steps(run).state == "busy"
    answer = compare(gpu.record(ENDINGS).report, run.report)
    assert answer["verdict"] == "inconclusive"
    assert "still at work" in answer["reason"]


def blame(words):
    return "culprit began in " + ("replay 3 (step 3)" if "replay" in words else "step 3")


SHAPES = ["eager", "replay", "replay child"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("fault", "error"), [("assert", "ASSERT"), ("stray", "ILLEGAL_ADDRESS")])
def test_a_fault_names_its_kernel_though_the_program_aborts_at_once(gpu, shape, fault, error):
    run = gpu.record(ENDINGS, *shape.split(), fault, check=False)
    assert run.status == -signal.SIGABRT
    assert "scale" in names_seen(assert_holds_two_steps(run), 3)
    good = gpu.record(ENDINGS).report
    answer = compare(good, run.report)
    assert answer["verdict"] == "inconclusive"
    assert f"{blame(shape)} and did not end" in answer["reason"]
    assert answer["reason"].endswith(f"a kernel has failed with CUDA_ERROR_{error}")
    assert blame(shape) in " ".join(screen(run.report).split())


def kill_in_hang(gpu, *words):
    process = gpu.start(ENDINGS, "hang", *words, record=True)
    while process.read_line() != b"waiting\n":
        pass

    def has_got_there():
        before = process.report.read_text()
        time.sleep(0.2)
        return '"running"' in before and process.report.read_text() == before

    wait_until(has_got_there)
    return process.kill()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_hang_names_its_kernel(gpu, shape):
    run = kill_in_hang(gpu, *shape.split())
    assert "scale" in names_seen(assert_holds_two_steps(run), 3)
    answer = compare(gpu.record(ENDINGS).report, run.report)
    assert answer["verdict"] == "inconclusive"
    assert f"{blame(shape)} and did not end" in answer["reason"]


def test_a_hang_in_one_branch_is_told_from_the_branch_that_finished(gpu):
    run = kill_in_hang(gpu, "replay", "branch")
    assert f"{blame('replay')} and did not end" in compare(run.report)["reason"]


@both_modes
def test_work_that_finished_beside_a_hang_is_there(gpu, mode):
    run = kill_in_hang(gpu, mode, "overtake")
    assert Recording(run.report).outputs("download")[-1] == floats(range(1001, 1101))


def test_a_divergence_before_a_fault_stands_and_the_fault_is_named_too(gpu):
    run = gpu.record(ENDINGS, "replay", "stray", "factor=4", check=False)
    answer = compare(gpu.record(ENDINGS).report, run.report)
    assert answer["verdict"] == "diverged"
    assert answer["findings"][0]["op"].startswith("scale(")
    assert any(blame("replay") in note for note in answer["notes"])


def test_nodes_with_no_probe_between_them_are_all_suspects(gpu):
    env = {"PHASESHIM_KERNELS": "scale*|increment*"}
    run = gpu.record(ENDINGS, "replay", "stray", env=env, check=False)
    reason = compare(run.report)["reason"]
    assert "add began in replay 3 (step 3) and was not seen to end" in reason
    assert "; 1 more may have been running" in reason


def test_a_slow_kernel_leaves_no_trace_of_the_wait(gpu):
    process = gpu.start(PIPELINE, "replay", "stuck", record=True)
    wait_until(lambda: process.report.exists() and '"unfinished"' in process.report.read_text())
    recording = Recording(process.wait().report)
    assert recording.is_whole
    assert len(recording.of_kind("kernel")) == 8


def test_a_server_killed_while_idle_is_a_match(gpu):
    process = gpu.start(PIPELINE, "replay", "idle", record=True)
    while process.read_line() != b"waiting\n":
        pass
    wait_until(lambda: '"state":"idle"' in process.report.read_text())
    assert compare(gpu.record(PIPELINE).report, process.kill().report)["verdict"] == "match"


def test_kills_at_random_moments_leave_readable_reports_and_no_false_match(gpu, pytestconfig):
    steps = 60
    eager = gpu.record(PIPELINE, f"steps={steps}", "count=4000").report
    command = (PIPELINE, "replay", f"steps={steps}", "count=4000")
    began = time.monotonic()
    gpu.record(*command)
    duration = time.monotonic() - began
    moments = random.Random(1)
    outcomes = collections.Counter()

    for _ in range(500 if pytestconfig.getoption("--exhaustive") else 6):
        (gpu.folder / "out").write_text("")
        process = gpu.start("sh", "-c", 'exec "$@" >out', "sh", *command, record=True)
        time.sleep(moments.uniform(0, 1.1 * duration))
        report = process.kill().report
        steps_printed = (gpu.folder / "out").read_text().count("\n")
        if not report.exists():
            assert steps_printed == 0
            outcomes["before CUDA"] += 1
            continue
        verdict = compare(eager, report)["verdict"]
        outcomes[verdict] += 1
        assert verdict in ("match", "inconclusive")
        if verdict == "match":
            assert len(Recording(report).outputs("download")) == steps
        for path in gpu.folder.glob(report.name + "*"):
            path.unlink()
    print(dict(outcomes))


def test_a_kill_at_each_step_of_making_the_files_leaves_a_readable_report_or_none(gpu):
    eager = gpu.record(PIPELINE).report
    env = {"PHASESHIM_OUTPUT": "run.json"}
    verdicts = set()
    for call in range(1, 9):
        gpu.record(PIPELINE, "replay", "steps=2", env=env)
        killing = {"LD_PRELOAD": program("killing_disk.so"), "KILL_AT_CALL": call}
        run = gpu.record(PIPELINE, "replay", env=env | killing, check=False)
        assert run.status == -signal.SIGKILL
        verdicts.add(compare(eager, run.report)["verdict"] if run.report.exists() else None)
    assert verdicts == {None, "inconclusive"}


def test_a_rerun_never_pairs_a_new_report_with_old_values(gpu):
    first = gpu.record(PIPELINE, "steps=1")
    values = first.report.with_name(first.report.name + ".values")
    for path in first.report, values:
        (gpu.folder / path.name.replace(first.report.stem, "linked")).hardlink_to(path)
    old_values = shutil.copy(values, gpu.folder / "old")

    second = gpu.record(PIPELINE, "steps=2", env={"PHASESHIM_OUTPUT": first.report})
    assert Recording(first.report).outputs("download") == printed(second)
    assert Recording(gpu.folder / "linked.json").outputs("download") == printed(first)

    shutil.copy(old_values, values)
    result = phasediff(gpu.folder / "linked.json", first.report)
    assert result.returncode == 2
    assert "belongs to another run" in result.stderr
