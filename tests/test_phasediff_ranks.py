"""Programs of several processes, threads and GPUs: the right one is blamed."""

import functools
import json
import shutil

import pytest

from harness import compare, phasediff, program, screen
from harness.synthetic import SyntheticRun, two_layers

RANKS = program("ranks/ranks")
TWO_GPUS = {"STANDIN_DEVICES": "2"}
FIRST_WRONG = {"gain": "scale", "offset": "shift", "input": "scale"}

every_bug = pytest.mark.parametrize("bug", FIRST_WRONG)
either_worker = pytest.mark.parametrize("worker", [0, 1])
pytestmark = pytest.mark.xdist_group("ranks")


@pytest.fixture(scope="module")
def record(module_gpu):
    @functools.cache
    def record_once(*arguments, gpus=1):
        folder = module_gpu.folder / "-".join((*arguments, str(gpus)))
        env = {"PHASESHIM_OUTPUT": f"{folder}/", **(TWO_GPUS if gpus == 2 else {})}
        return folder, sorted(module_gpu.record(RANKS, *arguments, env=env).stdout.splitlines())

    return record_once


def folders(record, how, *bug, gpus=1):
    return record(how, "eager", gpus=gpus)[0], record(how, "replay", *bug, gpus=gpus)[0]


def test_all_reduce_gives_the_same_under_the_shim(module_gpu, record):
    plain = sorted(module_gpu.run(RANKS, "fork", "eager").stdout.splitlines())
    assert len(plain) == 8
    assert record("fork", "eager")[1] == record("fork", "replay")[1] == plain


@pytest.mark.parametrize("how", ["fork", "exec", "spawn"])
def test_correct_family_matches(record, how):
    answer = compare(*folders(record, how))
    assert answer["verdict"] == "match", answer
    assert [(each["rank"], each["verdict"]) for each in answer["ranks"]] == [
        (0, "match"),
        (1, "match"),
    ]


@every_bug
@either_worker
def test_rank_with_the_bug_is_blamed(record, bug, worker):
    reports = folders(record, "fork", f"{bug}={worker}")
    root, victim = compare(*reports)["findings"]
    assert (root["rank"], root["short_op"], root["replay"]) == (worker, FIRST_WRONG[bug], 3), root
    assert (root["report"], root["from_peer"]) == (f"{reports[1]}/rank-{worker}.json", False)
    assert (victim["rank"], victim["short_op"], victim["from_peer"]) == (
        1 - worker,
        "all_reduce",
        True,
    )
    text = screen(*reports)
    assert text.startswith(f"diverged: rank {worker} on device ")
    assert "diverged after a peer, at all_reduce" in text


@pytest.mark.standin
def test_ranks_on_two_gpus_are_named_with_their_devices(record):
    assert compare(*folders(record, "fork", gpus=2))["verdict"] == "match"
    root = compare(*folders(record, "fork", "gain=1", gpus=2))["findings"][0]
    assert (root["rank"], root["device"]) == (1, 1)


def test_one_folder_alone_judges_each_process(record):
    answer = compare(record("fork", "replay")[0])
    assert (answer["verdict"], answer["replays_compared"]) == ("match", 2), answer


@pytest.mark.parametrize("gpus", [1, pytest.param(2, marks=pytest.mark.standin)])
def test_threads_that_interleave_differently_are_aligned(record, gpus):
    answer = compare(*folders(record, "threads", gpus=gpus))
    assert answer["verdict"] == "match", answer
    assert answer["coverage"]["unchecked"] == 0
    for bug, replay in (("gain=0", 6), ("offset=1", 4)):
        (root,) = compare(*folders(record, "threads", bug, gpus=gpus))["findings"]
        assert (root["short_op"], root["replay"]) == (FIRST_WRONG[bug[:-2]], replay), root


def save(folder, name, work=two_layers, **process):
    folder.mkdir(exist_ok=True)
    run = SyntheticRun(replaying=folder.name == "replay")
    run.process |= process
    work(run)
    return run.save(folder / name)


@pytest.fixture
def runs(tmp_path):
    """Two folders, each with a correct rank 0."""
    for name in ("eager", "replay"):
        save(tmp_path / name, "rank-0.json")
    return tmp_path / "eager", tmp_path / "replay"


@pytest.mark.checkout
def test_other_files_and_idle_processes_are_left_out(runs):
    (runs[0] / "log.txt").write_text("token 17\n")
    (runs[0] / "deeper").mkdir()
    (runs[1] / "config.json").write_text(json.dumps({"layers": 2}))
    save(runs[1], "launcher.json", work=lambda run: None)
    answer = compare(*runs)
    assert (answer["verdict"], len(answer["ranks"])) == ("match", 1)
    assert answer["notes"] == [f"{runs[1]}/config.json is not a report, and was left out"]


@pytest.mark.checkout
@pytest.mark.parametrize(
    ("name", "keeps_values", "size", "message"),
    [
        ("rank-1.json", False, 0, "rank-1.json is empty"),
        ("rank-1.json", False, 10, "rank-1.json is not a phaseshim report"),
        ("worker.json", True, 0, "worker.json is empty"),
        ("worker.json", True, None, "worker.json.values has no report beside it"),
    ],
)
def test_a_process_that_both_runs_lost_is_no_match(runs, name, keeps_values, size, message):
    for folder in runs:
        report = save(folder, name, rank=1)
        if size is None:
            report.unlink()
        else:
            report.write_bytes(report.read_bytes()[:size])
        if not keeps_values:
            (folder / f"{name}.values").unlink()
    result = phasediff(*runs)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.checkout
@pytest.mark.parametrize("side", [0, 1])
def test_unpaired_process_is_inconclusive(runs, side):
    report = save(runs[side], "rank-1.json", rank=1)
    assert compare(*runs)["reason"] == f"{report} has no counterpart in {runs[1 - side]}"


@pytest.mark.checkout
@pytest.mark.parametrize("mark", ["command", "started"])
def test_processes_of_one_rank_pair_by_command_and_then_by_start(runs, mark):
    def other(run):
        two_layers(run, name="other")

    value = {"command": ["helper"], "started": "2026-01-01T00:00:01Z"}[mark]
    save(runs[0], "a.json", other, **{mark: value})
    save(runs[1], "z.json", other, **{mark: value})
    answer = compare(*runs)
    assert (answer["verdict"], answer["coverage"]["unchecked"]) == ("match", 0)


@pytest.mark.checkout
def test_ranks_may_come_from_separate_commands_but_one_rank_may_not(runs):
    for folder in runs:
        save(folder, "rank-1.json", rank=1, family="2@2")
    assert compare(*runs)["verdict"] == "match"
    save(runs[1], "old.json", family="3@3")
    result = phasediff(*runs)
    assert (result.returncode, result.stdout) == (2, "")
    assert "both of rank 0 on device 0, but of different runs; remove the stale" in result.stderr


@pytest.mark.checkout
def test_damaged_report_or_wrong_kind_of_path_is_refused(runs):
    report = runs[1] / "rank-0.json"
    assert "give two reports or two folders" in phasediff(runs[0], report).stderr
    report.write_text(report.read_text().replace('"step":2', '"step":-2'))
    assert f"{report} is damaged" in phasediff(*runs).stderr
    shutil.rmtree(runs[1])
    runs[1].mkdir()
    assert "holds no report of GPU work" in phasediff(*runs).stderr


def exchange(rank, staged, total, sent=1.5):
    """Rank 1 only sends. `staged` is what it leaves in shared memory in the second replay."""

    def work(run):
        x, staging, out = (run.tensor("float32", 2) for _ in range(3))
        staging.region["shared"] = True
        run.records.append({"t": "export", "at": staging.region["at"], "bytes": 8, "share": "5"})
        for step in (1, 2):
            wrong = run.replaying and step == 2
            run.upload(x, [step, sent if wrong else 1.5])
            with run.graph():
                if rank == 1:
                    run.kernel("stage", {staging: [staged if wrong else step * 1.1] * 2}, x)
                else:
                    run.kernel("gather", {out: [total if wrong else step * 3.3] * 2}, staging)
            run.download(out if rank == 0 else x, 1)

    return work


@pytest.mark.checkout
@pytest.mark.parametrize(("staged", "uncertain"), [(7.7, False), (1.1, True)], ids=["new", "stale"])
def test_difference_left_in_shared_memory_counts_as_read(runs, staged, uncertain):
    for folder in runs:
        for rank in (0, 1):
            save(folder, f"rank-{rank}.json", exchange(rank, staged, 9.9), rank=rank)
    root, victim = compare(*runs)["findings"]
    assert (root["rank"], root["op"], root["uncertain"]) == (1, "stage", uncertain)
    assert (victim["rank"], victim["op"]) == (0, "gather")


@pytest.mark.checkout
def test_rank_whose_peer_was_given_other_data_is_not_blamed(runs):
    for folder in runs:
        for rank in (0, 1):
            work = exchange(rank, 7.7, 9.9, sent=4.5 if rank else 1.5)
            save(folder, f"rank-{rank}.json", work, rank=rank)
    answer = compare(*runs)
    assert answer["verdict"] == "inconclusive", answer
    assert "copy different data to the device" in answer["reason"]
