"""Results that reach the host by an unusual way, or from a process that ends in one."""

from harness import BUILD, compare, program

SCENES = program("host_results.py")


def test_forked_workers_leave_whole_reports_and_pair_whichever_reached_cuda_first(gpu):
    for slow, folder in enumerate(("eager/", "replay/")):
        gpu.record(SCENES, "workers", slow, env={"PHASESHIM_OUTPUT": folder})
    answer = compare(gpu.folder / "eager", gpu.folder / "replay")
    assert [rank["verdict"] for rank in answer["ranks"]] == ["match", "match"]


def test_a_result_past_the_probed_part_of_managed_memory_does_not_pass(gpu):
    kernels = BUILD / "tests/programs/kernels.ptx"
    runs = [gpu.record(SCENES, "managed", value, kernels) for value in (1, 2)]
    assert [run.stdout for run in runs] == [b"1.0\n", b"2.0\n"]
    answer = compare(*(run.report for run in runs))
    assert (answer["verdict"], "without a copy" in answer["reason"]) == ("inconclusive", True)
    env = {"PHASESHIM_MAX_DIGEST": "16M", "PHASESHIM_MAX_VALUES": "16M", "PHASESHIM_RING": "256M"}
    runs = [gpu.record(SCENES, "managed", value, kernels, env=env) for value in (1, 2)]
    assert compare(*(run.report for run in runs))["verdict"] == "diverged"
